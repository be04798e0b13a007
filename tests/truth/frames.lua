-- For mpv: each frame's milliseconds go to the file that FRAME_TIMES names.
local times, last = io.open(os.getenv("FRAME_TIMES") or "/dev/null", "w"), mp.get_time()
times:setvbuf("line")
mp.observe_property("time-pos", "number", function()
    times:write(1e3 * (mp.get_time() - last), "\n")
    last = mp.get_time()
end)
