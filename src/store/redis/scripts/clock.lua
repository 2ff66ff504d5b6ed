-- The server's time in microseconds, as text: Lua is slow at turning large numbers into text.
-- Where TIME is denied, a key that expires at a known moment tells it to the millisecond.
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

-- Gives the lock to a token and returns its fence. The counter carries the fence over a clock
-- that steps back, and the clock over a counter that was lost or restored from an old copy.
local function grant(token, depth, lease, now)
  local fence = now
  local last = redis.call('SET', KEYS[4], now, 'GET')
  if last and last >= now then
    fence = string.format('%d', last + 1)
    redis.call('SET', KEYS[4], fence)
  end
  if depth then
    redis.call('HSET', KEYS[1], token, depth)
  end
  redis.call('PEXPIRE', KEYS[1], lease)
  return fence
end
