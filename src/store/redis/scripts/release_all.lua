-- KEYS: the first five of release.lua, for each lock. ARGV: life of the receipt, then a token for
-- each lock. Returns 1 if each token had its grant, now or when a copy of this request ran.

local function release(KEYS, ARGV)
  --include release.lua
end

-- Locks may share a receipt's key, so one receipt stands for them all.
local receipt = 'all ' .. ARGV[2]
local is_copy, had_all = redis.call('GET', KEYS[5]) == receipt, true
for index = 1, #ARGV - 1 do
  had_all = release({unpack(KEYS, 5 * index - 4, 5 * index)}, {ARGV[index + 1], ARGV[1]}) == 1 and had_all
end
if had_all or is_copy then
  redis.call('SET', KEYS[5], receipt, 'PX', ARGV[1])
  return 1
end
return 0
