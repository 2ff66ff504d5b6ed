-- A mode is "x" for exclusive, "d" for exclusive and detached, "0" for a reader, or a semaphore's
-- number of permits. A holder's value is "DEPTH", "DEPTH FENCE" or "DEPTH FENCE DEADLINE MODE".

-- The counter carries the fence over a clock that steps back, and the clock over a counter that
-- was lost or restored from an old copy.
local function next_fence(now)
  local last = redis.call('SET', KEYS[4], now, 'GET')
  if not last or last < now then
    return now
  end
  local fence = string.format('%d', last + 1)
  redis.call('SET', KEYS[4], fence)
  return fence
end

local function grant(token, mode, depth, fence, lease, now)
  if mode == 'x' or mode == 'd' then
    redis.call('HSET', KEYS[1], token, mode == 'x' and depth or depth .. ' ' .. fence)
    redis.call('PEXPIRE', KEYS[1], lease)
    return fence
  end
  local value = string.format('%s %s %d %s', depth, fence, now + lease * 1000, mode)
  redis.call('HSET', KEYS[1], token, value)
  if redis.call('PTTL', KEYS[1]) < tonumber(lease) then
    redis.call('PEXPIRE', KEYS[1], lease)
  end
  return fence
end
