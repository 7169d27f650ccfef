-- Makes what a script may use. `all` holds Lua's libraries, and `own` becomes the script's globals.
--
-- No hook interrupts C, so each function whose work is not bounded by memory is replaced by one in
-- Lua. Metatables and xpcall are left out, since __gc and error handlers run without hooks.
local all, own = ...
local find, keys, is_number, round, decimal = own.find, own.keys, own.is_number, own.round, own.__decimal
local string, table, math = all.string, all.table, all.math
local sub, rep, format, concat, sort = string.sub, string.rep, string.format, table.concat, table.sort
local type, tostring, tonumber, select, error = all.type, all.tostring, all.tonumber, all.select, all.error

local function captures(text, from, to, ...)
  if not from then return nil elseif ... then return ... end
  return sub(text, from, to)
end
local function matches(text, pattern, at)
  local last
  local function step(from, to, ...)
    if from and to == last then return step(find(text, pattern, from + 1)) end
    if from then at, last = to + 1, to end
    return from, to, ...
  end
  return function() return step(find(text, pattern, at)) end
end
local function expand(with, whole, found)
  if type(with) == 'function' then return with(table.unpack(found)) end
  if type(with) == 'table' then return with[found[1]] end
  with = with .. ''
  if not find(with, '%', 1, true) then return with end
  return (string.gsub(with, '%%(.?)', function(sign)
    return sign == '%' and sign or sign == '0' and whole or found[tonumber(sign)]
      or error('invalid use of % in a replacement', 0)
  end))
end
string.find, string.dump = find, nil
function string.match(text, pattern, at) return captures(text, find(text, pattern, at)) end
function string.gmatch(text, pattern, at)
  local more = matches(text, sub(pattern, 1, 1) == '^' and '%' .. pattern or pattern, at)
  return function() return captures(text, more()) end
end
function string.gsub(text, pattern, with, most)
  if sub(pattern, 1, 1) == '^' then most = math.min(most or 1, 1) end
  local more, parts, at, count = matches(text, pattern, 1), {}, 1, 0
  local function replace(from, to, ...)
    if not from then return false end
    local whole = sub(text, from, to)
    parts[#parts + 1] = sub(text, at, from - 1) .. (expand(with, whole, ... and { ... } or { whole }) or whole)
    at, count = to + 1, count + 1
    return true
  end
  while (not most or count < most) and replace(more()) do end
  return concat(parts) .. sub(text, at), count
end
function string.rep(text, count, between)
  return text .. (between or '') == '' and '' or rep(text, count, between)
end
function string.format(form, ...)
  local values, used = { ... }, 0
  return (string.gsub(form, '%%([-+ #0]*)(%d*)(%.?%d*)(.?)', function(flags, width, places, kind)
    if kind == '%' then return kind end
    used = used + 1
    local value = values[used]
    if kind ~= 'f' and (kind ~= 'd' or type(value) ~= 'userdata') then
      return format('%' .. flags .. width .. places .. kind, value)
    end
    local text = tostring(round(value, tonumber(sub(places, 2)) or (kind .. places == 'f' and 6 or 0)))
    if kind == 'd' and decimal(text) < value or kind == 'd' and decimal(text) > value then
      error('%d needs a whole number', 0)
    end
    local sign, digits = string.match(text, '(-?)(.*)')
    sign = sign == '' and string.match(flags, '[+ ]') or sign
    local lacking = (tonumber(width) or 0) - #sign - #digits
    if find(flags, '-', 1, true) then return sign .. digits .. rep(' ', lacking) end
    return find(flags, '0') and sign .. rep('0', lacking) .. digits or rep(' ', lacking) .. sign .. digits
  end))
end

table.move = nil
function table.sort(list, before)
  sort(list, function(a, b) if before then return before(a, b) end return a < b end)
end
function table.insert(list, ...)
  local at, value = ...
  if select('#', ...) == 1 then at, value = #list + 1, at end
  if at < 1 or at > #list + 1 then error('position out of bounds', 2) end
  for i = #list, at, -1 do list[i + 1] = list[i] end
  list[at] = value
end
function table.remove(list, at)
  at = at or #list
  local value = list[at]
  for i = at, #list do list[i] = list[i + 1] end
  return value
end
function table.concat(list, between, from, to)
  local texts = {}
  for i = from or 1, to or #list do texts[#texts + 1] = list[i] .. '' end
  return concat(texts, between)
end

math.random, math.randomseed = nil, nil
function math.floor(x) return round(x, 0, 'floor') end
function math.ceil(x) return round(x, 0, 'ceil') end
function math.abs(x) return x < 0 and -x or x end

own.find, own.keys, own.is_number = nil, nil, nil
for name in string.gmatch('assert error ipairs math next pcall select string table tostring utf8', '%w+') do
  own[name] = all[name]
end
function own.type(value) return is_number(value) and 'number' or value == own.null and 'nil' or type(value) end
function own.tonumber(value, base)
  if base then return tonumber(value, base) end
  local is_decimal, number = all.pcall(decimal, value)
  return is_decimal and number or nil
end
function own.pairs(t)
  local list, at = keys(t), 0
  return function()
    repeat at = at + 1 until list[at] == nil or t[list[at]] ~= nil
    return list[at], t[list[at]]
  end
end
