-- The fence: run commands only for the lease's holder, and a numbered batch only once.
-- ARGV: unit, token, job, batch number, then each command as its length and its words.
-- Three are our own: SEND unit, END_HAND_OFF thread ticket, and EMIT thread type data.
-- Returns nil if the lease is lost, else the news of its job.
local unit, token, job, number = unpack(ARGV, 1, 4)
if not holds(unit, token) then return nil end
if tonumber(call('HGET', work_key(unit), 'writes') or 0) < tonumber(number) then
  even_if_full()
  call('HSET', work_key(unit), 'writes', number)
  local at = 5
  while at <= #ARGV do
    local length = tonumber(ARGV[at])
    if ARGV[at + 1] == 'SEND' then
      send(ARGV[at + 2])
    elseif ARGV[at + 1] == 'END_HAND_OFF' then
      end_hand_off(ARGV[at + 2], ARGV[at + 3])
    elseif ARGV[at + 1] ~= 'EMIT' then
      call(unpack(ARGV, at + 1, at + length))
    elseif ARGV[at + 3] ~= 'token' or call('HEXISTS', job_key(job), 'muted') == 0 then
      emit(ARGV[at + 2], job, ARGV[at + 3], ARGV[at + 4])
    end
    at = at + length + 1
  end
end
return news(job)
