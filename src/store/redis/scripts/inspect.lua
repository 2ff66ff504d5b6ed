-- KEYS: lock, waiters, a key that does not exist.
-- Returns the number of waiters, and for each holder {token, mode, depth, fence, time left}.

--include clock.lua
--include holders.lua

-- Writes nothing, but makes a replica refuse instead of answering from its copy.
redis.call('DEL', KEYS[3])
local now = clock(KEYS[3])

local waiters, places = 0, redis.call('HGETALL', KEYS[2])
for index = 2, #places, 2 do
  if string.match(places[index], '%d+') - now > 0 then
    waiters = waiters + 1
  end
end

local holders, fields = {}, redis.call('HGETALL', KEYS[1])
for index = 1, #fields, 2 do
  local mode, depth, fence, left = read(fields[index + 1], now)
  local is_alive = left > 0 or not tonumber(mode)
  if is_alive and depth == '0' then
    -- A hand-off that has yet to be confirmed.
    waiters = waiters + 1
  elseif is_alive then
    holders[#holders + 1] = {fields[index], mode, depth, fence, left}
  end
end
return {waiters, holders}
