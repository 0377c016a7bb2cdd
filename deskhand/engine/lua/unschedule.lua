-- Remove a schedule. ARGV: its id, a + if this is sent again. Returns 1 if it was there, or may have been.
-- include _schedules.lua
even_if_full()
return (drop_schedule(ARGV[1]) or ARGV[2] ~= '') and 1 or 0
