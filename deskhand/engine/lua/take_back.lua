-- Take back a slow call of a cancelled job. ARGV: unit, token, job, the call's unit, '1' if it has no effects.
-- Returns nil if the lease is lost, 1 if the call is withdrawn, 0 if its worker must tell how it ended.
local unit, token, job, slow, read_only = unpack(ARGV)
if not holds(unit, token) then return nil end
return take_back(job, slow, read_only == '1') and 1 or 0
