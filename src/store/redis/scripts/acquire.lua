-- KEYS: lock, queue, waiters, fence counter, void marker.
-- ARGV: token, lease, mode; and to wait: life of the place, and any ticket and channel.
-- Returns the fence of a grant, or {time left, ticket, place was lost, holder}.

--include clock.lua
--include grant.lua

local token, lease, mode, ticket = ARGV[1], ARGV[2], ARGV[3], ARGV[5] or '0'

-- Nobody else is concerned with a free key, nor with an exclusive hand-off that its waiter
-- confirms for a second or more.
if ticket ~= '0' and #lease > 3 and redis.call('HGET', KEYS[1], token) == '0'
  or redis.call('EXISTS', KEYS[1], KEYS[2], KEYS[5]) == 0 then
  local now = clock(KEYS[5])
  return grant(token, mode, '1', next_fence(now), lease, now)
end
if redis.call('EXISTS', KEYS[5]) == 1 then
  return redis.error_reply('ERR the claim was withdrawn')
end

--include holders.lua

local now = clock(KEYS[5])

-- One living reader shows that all holders are readers, which saves going through them.
if mode == '0' and redis.call('EXISTS', KEYS[2]) == 0 and not redis.call('HGET', KEYS[1], token) then
  local its_mode, _, _, left = read(redis.call('HRANDFIELD', KEYS[1], '1', 'WITHVALUES')[2], now)
  if its_mode == '0' and left > 0 then
    return grant(token, mode, '1', next_fence(now), lease, now)
  end
end

--include queue.lua

local life, channel = ARGV[4], ARGV[6] or ''
local own = survey(token, now)

if own and string.sub(own, 1, 1) ~= '0' then
  return prolong(token, own, lease, now)
end

if not own then
  local place_was_lost = 0
  if life then
    if ticket ~= '0' then
      place_was_lost = redis.call('ZADD', queue, ticket, token)
    elseif redis.call('ZADD', queue, 'NX', now, token) == 1 then
      ticket = now
    else
      ticket = redis.call('ZSCORE', queue, token)
    end
    local deadline = string.format('%d', now + life * 1000)
    redis.call('HSET', waiters, token, deadline .. ' ' .. mode .. ' ' .. channel)
    if redis.call('PTTL', queue) < tonumber(life) then
      redis.call('PEXPIRE', queue, life)
      redis.call('PEXPIRE', waiters, life)
    end
  else
    -- Writes nothing, but makes a replica refuse instead of answering from its copy.
    redis.call('DEL', KEYS[5])
  end

  if not (hand_off(now, token, mode) and admits(mode)) then
    return {holder_left, ticket, place_was_lost, holder}
  end
  leave(token)
  count_in(token, mode, tonumber(lease))
end

local fence = grant(token, mode, '1', next_fence(now), lease, now)
hand_off(now)
announce(lease, now)
return fence
