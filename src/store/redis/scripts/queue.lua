-- The clock and the queue, for the scripts that follow this text.
local lock, queue, waiters = KEYS[1], KEYS[2], KEYS[3]
local token = ARGV[1]

local HAND_OFF_MS = 1000

-- The server's time in microseconds. Where TIME is denied, a key that expires at a known moment
-- tells it to the millisecond.
local function clock(scratch)
  local time = redis.pcall('TIME')
  if not time.err then
    return time[1] * 1000000 + time[2]
  end
  local far = 9000000000000
  redis.call('SET', scratch, '', 'PXAT', far)
  local left = redis.call('PTTL', scratch)
  redis.call('DEL', scratch)
  return (far - left) * 1000
end

local function leave(waiter)
  redis.call('HDEL', waiters, waiter)
  redis.call('ZREM', queue, waiter)
end

-- Drops waiters from the head of the queue until one is alive. That one is woken, if
-- `should_wake` agrees, and returned with the milliseconds that its place has left.
local function wake_first(now, should_wake)
  while true do
    local waiter = redis.call('ZRANGE', queue, '0', '0')[1]
    if not waiter then
      return
    end
    local entry = redis.call('HGET', waiters, waiter) or ''
    local deadline, channel = string.match(entry, '^(%d+) %S+ (.*)')
    local left = math.floor(((deadline or 0) - now) / 1000)
    -- A waiter whose channel nobody hears has died. One without a channel polls.
    if left > 0 and (channel == '' or not should_wake(waiter, left)
        or redis.pcall('PUBLISH', channel, waiter) ~= 0) then
      return waiter, left
    end
    leave(waiter)
  end
end

-- Keeps the free key for the first waiter, which confirms by asking for it again.
local function hand_off(now)
  local waiter, left = wake_first(now, function(waiter) return waiter ~= token end)
  if waiter then
    leave(waiter)
    redis.call('HSET', lock, waiter, '0')
    redis.call('PEXPIRE', lock, math.min(left, HAND_OFF_MS))
  end
  return waiter
end
