-- KEYS: those of acquire.lua, for each lock. ARGV: lease, then a token for each lock.
-- Returns the fences, or the index of a lock that is held or waited for.

local function acquire(KEYS, ARGV)
  --include acquire.lua
end

for index = 1, #ARGV - 1 do
  local lock, queue, _, _, void = unpack(KEYS, 5 * index - 4, 5 * index)
  if redis.call('EXISTS', lock, queue, void) > 0 and not redis.call('HGET', lock, ARGV[index + 1]) then
    return index - 1
  end
end

local fences = {}
for index = 1, #ARGV - 1 do
  fences[index] = acquire({unpack(KEYS, 5 * index - 4, 5 * index)}, {ARGV[index + 1], ARGV[1], 'x'})
end
return fences
