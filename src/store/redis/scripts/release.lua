-- Returns 1 if the token had the grant, now or when a copy of this request ran; otherwise 0.
local receipt, void = KEYS[4], KEYS[5]
local receipt_life, void_life = ARGV[2], ARGV[3]

-- A deletion comes first: after one, a server that is out of memory allows the other writes.
local had_grant = redis.call('HDEL', lock, token, token .. ':info') > 0

if had_grant then
  if redis.call('EXISTS', queue) == 1 and redis.call('EXISTS', lock) == 0 then
    hand_off(clock(receipt))
  end
  redis.call('SET', receipt, token, 'PX', receipt_life)
else
  leave(token)
end
if void then
  redis.call('SET', void, '', 'PX', void_life)
end
return (had_grant or redis.call('GET', receipt) == token) and 1 or 0
