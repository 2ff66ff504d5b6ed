local lock, queue, waiters = KEYS[1], KEYS[2], KEYS[3]
local token = ARGV[1]

local function leave(waiter)
  redis.call('HDEL', waiters, waiter)
  redis.call('ZREM', queue, waiter)
end

-- Drops waiters from the head of the queue until one has a place that is still good and `serve`
-- accepts it. Returns that one.
local function serve_first(now, serve)
  now = tonumber(now)
  while true do
    local waiter = redis.call('ZRANGE', queue, '0', '0')[1]
    if not waiter then
      return
    end
    local entry = redis.call('HGET', waiters, waiter) or ''
    local deadline, channel = string.match(entry, '^(%d+) %S+ (.*)')
    local left = math.floor(((deadline or 0) - now) / 1000)
    if left > 0 and serve(waiter, left, channel, deadline) then
      return waiter
    end
    leave(waiter)
  end
end

-- False if the waiter has died: nobody hears its channel. One without a channel polls.
local function wake(channel, message)
  return channel == '' or redis.pcall('PUBLISH', channel, message) ~= 0
end

-- Gives the free lock to the first waiter for a second, at depth 0 until it confirms. The message
-- repeats the place's deadline, which tells the waiter which of its requests this follows.
local function hand_off(now)
  return serve_first(now, function(waiter, left, channel, deadline)
    if waiter ~= token then
      local fence = grant(waiter, '0', left < 1000 and left or '1000', now)
      if not wake(channel, fence .. ' ' .. deadline .. ' ' .. waiter) then
        redis.call('DEL', lock)
        return false
      end
    end
    leave(waiter)
    return true
  end)
end
