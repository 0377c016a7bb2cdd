-- Return the format of what is stored, and claim an empty Redis for this one.
-- A store that is being upgraded still counts as the older format.
local stored = call('GET', 'dh:format')
if stored then return call('EXISTS', 'dh:v2:upgrading') == 1 and 1 or tonumber(stored) end
-- Format 1 was written down only with the first job or key.
if call('EXISTS', 'dh:counts', 'dh:secret') > 0 then return 1 end
even_if_full()
claim_format()
return 2
