-- Returns 1 if the token still has the grant; otherwise 0.
local lock = KEYS[1]
local token, lease, depth = ARGV[1], tonumber(ARGV[2]), ARGV[3]

if redis.call('HEXISTS', lock, token) == 0 then
  return 0
end
-- Always written, and first: a server that is out of memory then allows the count to change,
-- and a replica refuses instead of answering from its copy.
redis.call('PEXPIRE', lock, math.max(lease, redis.call('PTTL', lock), 1))
if depth then
  redis.call('HSET', lock, token, depth)
end
return 1
