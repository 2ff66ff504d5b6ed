-- KEYS: lock; and for a fence or a share: fence counter, void marker.
-- ARGV: token, lease, new depth or 0; and to raise the counter: fence.
-- Returns 1 if the token still has the grant; otherwise 0.
local lock, counter = KEYS[1], KEYS[2]
local token, lease, new_depth, fence = ARGV[1], ARGV[2], ARGV[3], ARGV[4]

local value = redis.call('HGET', lock, token)
-- Always a write, and the first: a server that is out of memory then allows the others, and a
-- replica refuses instead of answering from its copy.
if not value then
  return redis.call('HDEL', lock, token)
end
redis.call('PEXPIRE', lock, string.format('%d', math.max(lease, redis.call('PTTL', lock), 1)))

local depth = string.match(value, '%d+')
new_depth = new_depth ~= '0' and new_depth or depth

if depth ~= value then
  --include clock.lua
  --include grant.lua
  --include holders.lua

  local now = clock(KEYS[3])
  local mode, _, stored, left = read(value, now)
  if left <= 0 then
    redis.call('HDEL', lock, token)
    return 0
  end
  stored = fence and tonumber(fence) > tonumber(stored) and fence or stored
  grant(token, mode, new_depth, stored, string.format('%d', math.max(lease, left)), now)
elseif new_depth ~= depth then
  redis.call('HSET', lock, token, new_depth)
end
if fence and (tonumber(redis.call('GET', counter)) or 0) < tonumber(fence) then
  redis.call('SET', counter, fence)
end
return 1
