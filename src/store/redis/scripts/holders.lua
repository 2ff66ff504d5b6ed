-- A holder's mode, depth, fence (if that is stored) and milliseconds left.
local function read(value, now)
  local depth, fence, deadline, mode = string.match(value, '^(%d+) ?(%d*) ?(%d*) ?(%d*)')
  if mode ~= '' then
    return mode, depth, fence, math.ceil((deadline - now) / 1000)
  end
  return fence == '' and 'x' or 'd', depth, fence ~= '' and fence, redis.call('PTTL', KEYS[1])
end

-- How many hold the lock, their lowest number of permits (0 for readers, none for an exclusive
-- holder), and the one whose lease ends first, with its time left.
local count, limit, holder, holder_left = 0

local function count_in(token, mode, left)
  local permits = tonumber(mode)
  count, limit = count + 1, permits and math.min(permits, limit or permits)
  if not holder or left < holder_left then
    holder, holder_left = token, left
  end
end

-- Counts the holders, and drops the shares that have expired. Returns `token`'s value.
local function survey(token, now)
  local fields, own = redis.call('HGETALL', KEYS[1])
  count, limit, holder = 0
  for index = 1, #fields, 2 do
    local mode, _, _, left = read(fields[index + 1], now)
    if left <= 0 and tonumber(mode) then
      redis.call('HDEL', KEYS[1], fields[index])
    else
      count_in(fields[index], mode, left)
      own = own or fields[index] == token and fields[index + 1]
    end
  end
  return own
end

local function admits(mode)
  local permits = tonumber(mode)
  return count == 0
    or permits and limit and (permits + limit == 0 or count < math.min(permits, limit))
end

-- Gives a holder at least `lease` from now. The request may be a late copy, so nothing is shortened.
local function prolong(token, value, lease, now)
  local mode, depth, fence, left = read(value, now)
  fence = fence or next_fence(now)
  return grant(token, mode, depth, fence, string.format('%d', math.max(lease, left)), now)
end
