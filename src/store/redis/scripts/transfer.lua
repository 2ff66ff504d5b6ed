-- KEYS: lock, queue, waiters, fence counter, the heir's void marker.
-- ARGV: the heir's token, lease and mode; the holder's token.
-- Returns 1 if the heir has the grant; otherwise 0.

--include clock.lua
--include grant.lua
--include holders.lua
--include queue.lua

local heir, lease, mode, token = ARGV[1], ARGV[2], ARGV[3], ARGV[4]

if redis.call('EXISTS', KEYS[5]) == 1 then
  return 0
end
-- Writes nothing, but makes a replica refuse, and a server that is out of memory go on.
redis.call('DEL', KEYS[5])
local now = clock(KEYS[5])

local inherited = survey(heir, now)
if inherited then
  prolong(heir, inherited, lease, now)
  return 1
end
local value = redis.call('HGET', KEYS[1], token)
if not value or not tonumber(mode) and count > 1 then
  return 0
end

local old_mode, _, fence = read(value, now)
if tonumber(old_mode) ~= tonumber(mode) then
  fence = next_fence(now)
end
redis.call('HDEL', KEYS[1], token)
grant(heir, mode, '1', fence, lease, now)
survey(nil, now)
hand_off(now)
announce(lease, now)
return 1
