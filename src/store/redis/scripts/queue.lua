local queue, waiters = KEYS[2], KEYS[3]

local function leave(waiter)
  redis.call('HDEL', waiters, waiter)
  redis.call('ZREM', queue, waiter)
end

-- The first waiter whose place is still good: its token, mode, channel and time left.
local function first_waiter(now)
  while true do
    local waiter = redis.call('ZRANGE', queue, '0', '0')[1]
    if not waiter then
      return
    end
    local entry = redis.call('HGET', waiters, waiter) or ''
    local deadline, mode, channel = string.match(entry, '^(%d+) (%S+) (.*)')
    local left = math.floor(((deadline or 0) - now) / 1000)
    if left > 0 then
      return waiter, mode, channel, left
    end
    leave(waiter)
  end
end

-- False if the waiter has died: nobody hears its channel. One without a channel polls.
local function wake(channel, message)
  return channel == '' or redis.pcall('PUBLISH', channel, message) ~= 0
end

-- After a survey: gives the lock to each waiter in turn that it admits, for a second and at depth
-- 0 until that waiter confirms. True if nobody is left ahead of `caller`.
local function hand_off(now, caller, callers_mode)
  while count == 0 or limit do
    local waiter, mode, channel, left = first_waiter(now)
    if not waiter or waiter == caller then
      return true
    end
    if admits(mode) then
      if wake(channel, waiter) then
        left = math.min(left, 1000)
        grant(waiter, mode, '0', '0', left == 1000 and '1000' or left, now)
        count_in(waiter, mode, left)
      end
    elseif not (caller and admits(callers_mode)) or wake(channel, '') then
      -- The empty message only checks that a waiter who keeps the caller out is alive.
      return false
    end
    leave(waiter)
  end
end

-- A waiter asks again within a third of its place's life, and a second at most. If a new lease
-- could end before that, the first one has to look now.
local function announce(lease, now)
  while tonumber(lease) < 1000 do
    local waiter, _, channel, left = first_waiter(now)
    if not waiter or left / 3 <= tonumber(lease) or wake(channel, waiter) then
      return
    end
    leave(waiter)
  end
end
