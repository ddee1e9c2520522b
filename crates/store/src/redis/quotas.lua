-- The same rules as sqlite/quotas.rs, and held to them by a differential test.
-- permits:LIMIT names by their moment     memory:LIMIT the longest period that anyone has asked about
-- places:LIMIT  tenant to { virtual time, weight, until, what it waits for }
-- pause:LIMIT   its end                   lock:NAME    its end and its holder
-- Keys expire only to free their memory, some time after the moment that they hold.
local SLACK = 60000
local function permits_key() return 'tiara:permits:' .. p.rate_limit end
local function places_key() return 'tiara:places:' .. p.rate_limit end
local function after(moment) return string.format('(%d', moment) end
local function permits_after(moment) return call('ZCOUNT', permits_key(), after(moment), '+inf') end
local function paused() return math.max((tonumber(call('GET', 'tiara:pause:' .. p.rate_limit)) or 0) - now, 0) end

local function is_free(lock)
  local ends, holder = string.match(call('GET', 'tiara:lock:' .. lock.name) or '', '^(%d+):(.*)$')
  return not ends or tonumber(ends) <= now or holder == lock.holder
end

local function set_lock(lock)
  if lock.ttl > 0 then
    call('SET', 'tiara:lock:' .. lock.name, string.format('%d:%s', now + lock.ttl, lock.holder), 'PX', lock.ttl + SLACK)
  else
    call('DEL', 'tiara:lock:' .. lock.name)
  end
end

local function live_places()
  local places, stored = {}, call('HGETALL', places_key())
  for index = 1, #stored, 2 do
    local virtual_time, weight, expiry, waits_for = cmsgpack.unpack(stored[index + 1])
    if expiry > now then
      places[#places + 1] =
        { tenant = stored[index], time = virtual_time, weight = weight, expiry = expiry, waits_for = waits_for }
    else
      call('HDEL', places_key(), stored[index])
    end
  end
  return places
end

-- The asker's virtual time; the permits owed to tenants behind it; how many of those wait for a place in flight; and
-- how long room is still kept for those who were just served.
local function standing()
  local places, own, least, most, weights = live_places(), nil, nil, 0, p.weight
  for _, place in ipairs(places) do
    if place.tenant == p.tenant then own = place.time else weights = weights + place.weight end
    least, most = math.min(least or place.time, place.time), math.max(most, place.time)
  end
  local pace, requests = 0, 0
  for _, window in ipairs(p.windows) do
    if window[2] / window[1] >= pace then pace, requests = window[2] / window[1], window[1] end
  end
  local floor = most - requests / weights - 2
  local virtual_time, owed, ahead, kept_for = math.max(own or least or 0, floor), 0, 0, nil
  for _, place in ipairs(places) do
    local lag = (virtual_time - math.max(place.time, floor)) * place.weight
    local due = place.expiry - p.place_kept + math.floor(pace * weights / place.weight)
    if lag > 1e-6 and (place.waits_for ~= '' or due > now) then
      owed = owed + math.ceil(lag - 1e-6)
      if place.waits_for == 'slot' then ahead = ahead + 1 end
      if place.waits_for == '' then kept_for = math.max(kept_for or 0, due - now) end
    end
  end
  return virtual_time, owed, ahead, kept_for
end

local function wait_for_room(owed)
  local longest
  for _, window in ipairs(p.windows) do
    local requests, period = window[1], window[2]
    local laps, must_leave = math.floor(owed / requests), requests - 1 - owed % requests
    local moment = tonumber(call('ZREVRANGE', permits_key(), must_leave, must_leave, 'WITHSCORES')[2])
    local wait = moment and moment > now - period and math.min(moment, now) + period - now
    if wait or laps > 0 then longest = math.max(longest or 0, (wait or 0) + period * laps) end
  end
  return longest
end

local function longest_period()
  local longest = 0
  for _, window in ipairs(p.windows) do longest = math.max(longest, window[2]) end
  return longest
end

local function obstacle(owed, ahead, kept_for)
  local pause = paused()
  if pause > 0 then return 'paused', pause, pause end
  local lost = tonumber(call('HGET', 'tiara:meta', 'lost'))
  local unknown = lost and #p.windows > 0 and lost + p.lifetime + longest_period() - now
  if unknown and unknown > 0 then return 'lost', unknown, unknown end
  local estimate = wait_for_room(owed)
  if estimate then
    local soon = math.min(p.short_retry * math.min(owed, 300), kept_for or math.huge)
    return 'quota', math.min(estimate, (wait_for_room(0) or 0) + soon), estimate
  end
  if given(p.concurrency) and permits_after(now) + ahead >= p.concurrency then
    return 'slot', p.short_retry * (1 + ahead), p.short_retry * (1 + ahead)
  end
end

local function log_permit(lifetime, period)
  local memory_key = 'tiara:memory:' .. p.rate_limit
  local memory = math.max(tonumber(call('GET', memory_key)) or 0, period)
  call('ZREMRANGEBYSCORE', permits_key(), '-inf', now - memory)
  call('ZADD', permits_key(), now + lifetime, p.permit)
  local keep = math.max(call('PTTL', permits_key()), memory + lifetime + SLACK)
  call('PEXPIRE', permits_key(), keep)
  call('SET', memory_key, memory, 'PX', keep)
end

function operations.acquire()
  local search = given(p.charge) and held(p.charge.id, p.charge.fence)
  if given(p.charge) and not search then return FENCED end
  if (tonumber(call('ZSCORE', permits_key(), p.permit)) or 0) > now then
    log_permit(p.lifetime, longest_period())
    return { 'granted', 0, 0 }
  end
  if search and search.calls >= p.charge.max_calls then return { 'spent', 0, 0 } end
  if given(p.lock) and not is_free(p.lock) then return { 'locked', 0, 0 } end

  local virtual_time, owed, ahead, kept_for = 0, 0, 0, nil
  local limited = #p.windows > 0 or given(p.concurrency)
  if limited then virtual_time, owed, ahead, kept_for = standing() end
  local reason, retry, estimate = obstacle(owed, ahead, kept_for)
  retry = math.min(retry or 0, p.longest_retry)
  if limited then
    local advance = reason and 0 or 1 / p.weight
    local place = cmsgpack.pack(virtual_time + advance, p.weight, now + retry + p.place_kept, reason or '')
    call('HSET', places_key(), p.tenant, place)
    call('PEXPIRE', places_key(), p.longest_retry + p.place_kept + SLACK)
  end
  if reason then return { reason, retry, estimate } end

  log_permit(p.lifetime, longest_period())
  if given(p.lock) then set_lock(p.lock) end
  if search then spend(search, 1, 0, 0) end
  return { 'granted', 0, 0 }
end

function operations.hold()
  -- The clock is cut to whole milliseconds, so the true moment may be up to one later.
  log_permit(p.lifetime + 1, 0)
end

function operations.pause()
  if p.duration > paused() then
    call('SET', 'tiara:pause:' .. p.rate_limit, now + p.duration, 'PX', p.duration + SLACK)
  end
end

function operations.lock()
  if not is_free(p) then return 0 end
  set_lock(p)
  return 1
end

function operations.inspect()
  local used, queue, places = {}, {}, live_places()
  for index, window in ipairs(p.windows) do used[index] = permits_after(now - window[2]) end
  table.sort(places, function(a, b) return a.time < b.time or a.time == b.time and a.tenant < b.tenant end)
  for _, place in ipairs(places) do
    if place.waits_for ~= '' then queue[#queue + 1] = place.tenant end
  end
  return { used, queue, paused() }
end
