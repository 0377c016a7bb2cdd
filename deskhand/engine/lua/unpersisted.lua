-- Run commands that go to neither the disk nor a replica, even on a full Redis. ARGV: each as its length and its words.
redis.set_repl(redis.REPL_NONE)
even_if_full()
each_command(1, call)
