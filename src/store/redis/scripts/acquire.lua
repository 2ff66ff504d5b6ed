-- Returns the fence of a grant, or {time left, ticket, place was lost, holder, holder's process}.
local counter, void = KEYS[4], KEYS[5]
local lease, process = ARGV[2], ARGV[3]
local life, ticket, channel = ARGV[4], tonumber(ARGV[5]), ARGV[6]

-- The counter survives a clock that steps back, and the clock a counter that was lost.
local function next_number(now)
  local last = tonumber(redis.call('SET', counter, string.format('%d', now), 'GET')) or 0
  if last < now then
    return now
  end
  redis.call('SET', counter, last + 1)
  return last + 1
end

local function grant(now)
  local fence = next_number(now)
  redis.call('HSET', lock, token, '1', token .. ':info', process)
  redis.call('PEXPIRE', lock, lease)
  return fence
end

if redis.call('EXISTS', lock, queue, void) == 0 then
  return grant(clock(void))
end
if redis.call('EXISTS', void) == 1 then
  return redis.error_reply('ERR the claim was withdrawn')
end

local function last_at_least(key, milliseconds)
  if redis.call('PTTL', key) < tonumber(milliseconds) then
    redis.call('PEXPIRE', key, milliseconds)
  end
end

local now = clock(void)
local depth = redis.call('HGET', lock, token)

if depth and depth ~= '0' then
  -- A copy of a request that won. The write is what a following WAIT covers.
  last_at_least(lock, lease)
  return next_number(now)
end

if not depth then
  local place_was_lost = 0
  if life then
    if ticket > 0 then
      place_was_lost = redis.call('ZADD', queue, ticket, token)
    else
      ticket = tonumber(redis.call('ZSCORE', queue, token)) or next_number(now)
      redis.call('ZADD', queue, ticket, token)
    end
    redis.call('HSET', waiters, token, string.format('%d x ', now + life * 1000) .. channel)
    last_at_least(queue, life)
    last_at_least(waiters, life)
  end

  local holders = redis.call('HGETALL', lock)
  if holders[1] or (hand_off(now) or token) ~= token then
    local busy = {redis.call('PTTL', lock), ticket or 0, place_was_lost, '', ''}
    for i = 1, #holders, 2 do
      if string.sub(holders[i], -5) == ':info' then
        busy[4], busy[5] = string.sub(holders[i], 1, -6), holders[i + 1]
      end
    end
    return busy
  end
end

-- A waiter asks again within a third of its place's life, and a second at most. If this lease
-- could end before that, it has to look now.
if tonumber(lease) < 1000 then
  wake_first(now, function(_, left) return left / 3 > tonumber(lease) end)
end
return grant(now)
