local queue, waiters = KEYS[2], KEYS[3]

local function leave(waiter)
  redis.call('HDEL', waiters, waiter)
  redis.call('ZREM', queue, waiter)
end

-- The first waiter whose place is still good: its token, mode, channel, deadline and time left.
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
      return waiter, mode, channel, deadline, left
    end
    leave(waiter)
  end
end

-- False if the waiter has died: nobody hears its channel. One without a channel polls.
local function wake(channel, message)
  return channel == '' or redis.pcall('PUBLISH', channel, message) ~= 0
end

-- After a survey: gives the lock to each waiter in turn that it admits, for a second and at depth
-- 0 until that waiter confirms. The message repeats the place's deadline, which tells the waiter
-- which of its requests this follows. True if nobody is left ahead of `caller`.
local function hand_off(now, caller, callers_mode)
  while count == 0 or limit do
    local waiter, mode, channel, deadline, left = first_waiter(now)
    if not waiter or waiter == caller then
      return true
    end
    local has_turn = admits(mode)
    if not (has_turn or caller and admits(callers_mode)) then
      return false
    end
    -- An empty message asks whether it is alive. A grant is never taken back for going unheard:
    -- behind a proxy or across a Cluster, a message can arrive uncounted.
    if wake(channel, '') then
      if not has_turn then
        return false
      end
      left = math.min(left, 1000)
      local fence = grant(waiter, mode, '0', next_fence(now), left == 1000 and '1000' or left, now)
      wake(channel, fence .. ' ' .. deadline .. ' ' .. waiter)
      count_in(waiter, mode, left)
    end
    leave(waiter)
  end
end

-- A waiter asks again within a third of its place's life, and a second at most. If a new lease
-- could end before that, the first one has to look now.
local function announce(lease, now)
  while tonumber(lease) < 1000 do
    local waiter, _, channel, _, left = first_waiter(now)
    if not waiter or left / 3 <= tonumber(lease) or wake(channel, '0 0 ' .. waiter) then
      return
    end
    leave(waiter)
  end
end
