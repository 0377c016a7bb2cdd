-- Take the schedules that are due. Each is put off, so that another worker fires it if this one dies.
-- ARGV: how many, ms to put them off. Returns the time, then their ids.
-- include _taking.lua
return take_due('dh:v2:schedules:due', ARGV[1], ARGV[2])
