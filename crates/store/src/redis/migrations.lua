migrations[1] = function()
  -- A coordinator of format 1 may still be running, and cannot read what we write. With this key of another type its
  -- heartbeat fails as in an outage, so it waits, its leases lapse, and it adopts no search.
  if call('EXISTS', 'tiara:owners') == 1 then call('RENAME', 'tiara:owners', 'tiara:heartbeats') end
  call('SET', 'tiara:owners', 'see tiara:heartbeats')
  -- A pause now holds its own end.
  for _, key in ipairs(call('KEYS', 'tiara:pause:*')) do
    call('SET', key, now + call('PTTL', key), 'KEEPTTL')
  end
end
