-- KEYS: lock, queue, waiters, fence counter, receipt; and in doubt or on a Cluster: void marker.
-- ARGV: token, life of the receipt; and for a claim in doubt: life of the void marker.
-- Returns 1 if the token had the grant, now or when a copy of this request ran; otherwise 0.

-- A deletion comes first: after one, a server that is out of memory allows the other writes.
local had_grant = redis.call('HDEL', KEYS[1], ARGV[1]) == 1
local has_receipt = had_grant or redis.call('GET', KEYS[5]) == ARGV[1]

if redis.call('EXISTS', KEYS[2]) == 1 then
  --include clock.lua
  --include grant.lua
  --include holders.lua
  --include queue.lua

  if not had_grant then
    leave(ARGV[1])
  end
  local now = clock(KEYS[5])
  survey(nil, now)
  hand_off(now)
end
-- A copy writes the receipt again, so that a WAIT after it has something to wait for.
if has_receipt then
  redis.call('SET', KEYS[5], ARGV[1], 'PX', ARGV[2])
end
if ARGV[3] then
  redis.call('SET', KEYS[6], '', 'PX', ARGV[3])
end
return has_receipt and 1 or 0
