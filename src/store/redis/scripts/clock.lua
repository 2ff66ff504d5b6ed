-- The server's time in microseconds, as text: Lua is slow at turning large numbers into text.
-- Where TIME is denied, a key that expires at a known moment tells it to the millisecond. That
-- key is deleted.
local function clock(scratch)
  local time = redis.pcall('TIME')
  if not time.err then
    return time[1] .. string.sub('00000' .. time[2], -6)
  end
  local far = 9000000000000
  redis.call('SET', scratch, '', 'PXAT', far)
  local left = redis.call('PTTL', scratch)
  redis.call('DEL', scratch)
  return string.format('%d000', far - left)
end
