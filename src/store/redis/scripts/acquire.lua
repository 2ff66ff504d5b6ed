-- KEYS: lock, queue, waiters, fence counter, void marker.
-- ARGV: token, lease; and to wait: life of the place, and any ticket and channel.
-- Returns the fence of a grant, or {time left, ticket, place was lost, place's deadline, holder}.

--include clock.lua

if redis.call('EXISTS', KEYS[1], KEYS[2], KEYS[5]) == 0 then
  return grant(ARGV[1], '1', ARGV[2], clock(KEYS[5]))
end
if redis.call('EXISTS', KEYS[5]) == 1 then
  return redis.error_reply('ERR the claim was withdrawn')
end

--include queue.lua

local lease, life, ticket, channel = ARGV[2], ARGV[3], ARGV[4] or '0', ARGV[5] or ''
local now = clock(KEYS[5])
local holder, depth = unpack(redis.call('HGETALL', lock), 1, 2)

if holder == token and depth ~= '0' then
  -- A copy of a request that won. It may be late, so it shortens and resets nothing.
  return grant(token, nil, math.max(lease, redis.call('PTTL', lock)), now)
end

if holder ~= token then
  local place_was_lost, deadline = 0, '0'
  if life then
    if ticket ~= '0' then
      place_was_lost = redis.call('ZADD', queue, ticket, token)
    elseif redis.call('ZADD', queue, 'NX', now, token) == 1 then
      ticket = now
    else
      ticket = redis.call('ZSCORE', queue, token)
    end
    deadline = string.format('%d', now + life * 1000)
    redis.call('HSET', waiters, token, deadline .. ' x ' .. channel)
    if redis.call('PTTL', queue) < tonumber(life) then
      redis.call('PEXPIRE', queue, life)
      redis.call('PEXPIRE', waiters, life)
    end
  else
    -- Writes nothing, but makes a replica refuse instead of answering from its copy.
    redis.call('DEL', KEYS[5])
  end

  holder = holder or hand_off(now) or token
  if holder ~= token then
    return {redis.call('PTTL', lock), ticket, place_was_lost, deadline, holder}
  end
end

-- A waiter asks again within a third of its place's life, and a second at most. If this lease
-- could end before that, the first one has to look now.
if tonumber(lease) < 1000 then
  serve_first(now, function(waiter, left, its_channel)
    return left / 3 <= tonumber(lease) or wake(its_channel, '0 0 ' .. waiter)
  end)
end
return grant(token, '1', lease, now)
