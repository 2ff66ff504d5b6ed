-- KEYS: lock; and to raise it: fence counter.
-- ARGV: token, lease, new depth or 0; and to raise the counter: fence.
-- Returns 1 if the token still has the grant; otherwise 0.
local lock, counter = KEYS[1], KEYS[2]
local token, lease, new_depth, fence = ARGV[1], ARGV[2], ARGV[3], ARGV[4]

local depth = redis.call('HGET', lock, token)
-- Always a write, and the first: a server that is out of memory then allows the others, and a
-- replica refuses instead of answering from its copy.
if not depth then
  return redis.call('HDEL', lock, token)
end
redis.call('PEXPIRE', lock, math.max(lease, redis.call('PTTL', lock), 1))

if new_depth ~= '0' then
  redis.call('HSET', lock, token, new_depth)
elseif depth == '0' then
  redis.call('HSET', lock, token, '1')
end
if counter and (tonumber(redis.call('GET', counter)) or 0) < tonumber(fence) then
  redis.call('SET', counter, fence)
end
return 1
