-- The files that are sent with a message. See uploads.py.
--
-- job:JOB                uploads: each one's name, media type, size and digest, as JSON
-- files:JOB              upload/N: its content
-- thread:T               uploads:JOB: when they came, in microseconds; the job in whose turn; and that JSON

-- The JSON, if ARGV has any from `first` on. It comes before the other fields and values.
local function uploads_in(first) return ARGV[first] == 'uploads' and ARGV[first + 1] end

-- Store the fields and values in ARGV from `first` on: the uploads with the job, and the others with the thread.
local function store_with_message(thread, job, turn, first)
  for i = first, #ARGV, 2 do
    local field, value = ARGV[i], ARGV[i + 1]
    if field == 'uploads' then
      call('HSET', job_key(job), field, value)
      call('HSET', thread_key(thread), 'uploads:' .. job, string.format('%.0f %s ', micros, turn) .. value)
    else
      call('HSET', string.find(field, '^upload/') and 'dh:v2:files:' .. job or thread_key(thread), field, value)
    end
  end
end
