-- Make members of `unsaved` or `leaving` due again. ARGV: the key, in how many ms, then the members.
even_if_full()
for i = 3, #ARGV do call('ZADD', ARGV[1], 'XX', now + ARGV[2], ARGV[i]) end
