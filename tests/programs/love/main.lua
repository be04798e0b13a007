-- A LÖVE scene with one expensive shader, which has no name of its own.
local ripple

function love.load()
    love.window.setMode(320, 240, { vsync = 0 })
    ripple = love.graphics.newShader([[
        uniform float rippleTime;
        vec4 effect(vec4 colour, Image image, vec2 uv, vec2 pixel) {
            vec2 at = pixel / 40.0;
            for (int i = 0; i < 40; i++) at += sin(at.yx + rippleTime) * 0.1;
            return vec4(fract(at), 0.5, 1.0);
        }
    ]])
end

function love.draw()
    ripple:send("rippleTime", love.timer.getTime())
    love.graphics.setShader(ripple)
    love.graphics.rectangle("fill", 0, 0, 320, 240)
    love.graphics.setShader()
    love.graphics.print("ripple", 10, 10)
end
