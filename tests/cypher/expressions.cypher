// Literals
0x1F, 0o17, 1_000, -9223372036854775808, .5, 1e3, 1.5E-3, 'a\tb\'\u00e9\ud83d\ude00', "\q\\u0041", TRUE, nUll, {`a b`: 1, a: 2, a: 3}
! 9223372036854775808
! 010
! 1e999

// Arithmetic
1 + 2 * 3, 7 / 2, -7 / 2, 7 % -3, -7 % 3, 7.5 % 2, 1 / 2.0, 2 ^ 3, -2 ^ 2, 2 ^ 3 ^ 2, 1 - -1, +1, 1 + null
1.0 / 0.0, -1 / 0.0, 0.0 / 0.0, 1.0 % 0, 9007199254740993 + 0.0
'a' + 'b', 'a' + 1, 1.0 + 'a', 'a' + 1e10, [1] + [2], [1] + 2, 1 + [2], [1] + null, [[1]] + [[2]]
! 1 / 0
! 1 % 0
! [x IN [1.0] | x / 0]
! [x IN [null, 1] | null XOR x]
! duration('PT0.5S') * 9007199254740993
! 9223372036854775807 + 1
! -9223372036854775807 - 2
! 4611686018427387904 * 2
! 'a' - 1
! 'a' + true

// Logic and comparison
true AND null, false AND null, true OR null, false OR null, true XOR null, true XOR true, NOT null, NOT 1 = 2
1 = 1.0, 1 <> 'a', null = null, [1, null] = [1, null], [1, null] = [2, null], {a: 1} = {a: 1.0}, {a: null} = {b: 1}, -0.0 = 0.0
1 < 2 < 3, 3 > 2 >= 2, 'a' < 'b', 'a' < 1, false < true, [1, 2] < [1, 3], [1] < [1, null], '\uffff' < '😀', 0.0 / 0.0 < 1
1 IN [1, null], 2 IN [1, null], null IN [], [1] IN [[1.0]], null IS NULL, 1 IS NOT NULL
'abc' STARTS WITH 'a', 'abc' ENDS WITH '', 'abc' CONTAINS 'x', null CONTAINS 'a'
'abc' =~ 'a.*', 'abc' =~ 'b', 'ABC' =~ '(?i)a|abc', '12' =~ '\\d{2}', 'é' =~ '\\w', 'É' =~ '(?i)é', 'a\nb' =~ 'a.b', null =~ 'a'
? 'aa' =~ 'a++a'
? 'ab' =~ 'a(?=b).'
? {a: 1} < {a: 2}
CASE WHEN null THEN 1 WHEN true THEN 2 END, CASE 1 WHEN 1.0 THEN 'a' END, CASE null WHEN null THEN 1 ELSE 2 END, coalesce(null, 1), nullIf(1, 1), nullIf(1, 2)

// Lists and maps
[1, 2, 3][-1], [1][5], [1, 2, 3][1..], [1, 2, 3][..-1], [1, 2, 3][2..1], [1][null], [1][0..null], {a: {b: 1}}.a.b, {a: 1}['a'], null.a
head([]), head([1]), last([1, 2]), tail([1, 2]), tail([]), size([1]), size('é😀'), isEmpty(''), isEmpty([1]), isEmpty({}), reverse([1, 2]), keys({a: 1}), properties({a: 1})
range(1, 3), range(3, 1), range(5, 0, -2), range(1, 1), range(0, -1), size(null), head(null), tail(null), keys(null)
! range(1, 2, 0)
? range(0, -1, 5)
[x IN [1, 2, 3] WHERE x > 1 | x * 2], [x IN [1] | [x IN [2] | x]], [x IN null | x], reduce(s = 0, x IN [1, 2] | s + x)
all(x IN [] WHERE false), all(x IN [1, null] WHERE x = 1), any(x IN [2, null] WHERE x = 1), none(x IN [2] WHERE x = 1), single(x IN [1, 1] WHERE x = 1), single(x IN [1, null] WHERE x = 1), single(x IN [1, 2] WHERE x = 1)
[m IN [{a: 1, b: 2}] | [m {.a, .z, c: 3}, m {.*, a: 5}]]

// Conversions
toInteger('42'), toInteger('-1.9'), toInteger(' 1'), toInteger('1e3'), toInteger('+1'), toInteger('x'), toInteger(''), toInteger('.5'), toInteger('0.99999999999999999999'), toInteger(-2.9), toInteger(true), toInteger('9007199254740993')
! toInteger('9223372036854775808')
! toInteger([1])
? toInteger(1e30)
toFloat('4.0'), toFloat(' 1.5 '), toFloat('1d'), toFloat('NaN'), toFloat('-Infinity'), toFloat('inf'), toFloat(''), toFloat('1e400'), toFloat('0x10'), toFloat(3), toFloat('750000000000000000000')
toBoolean(' TRUE '), toBoolean('yes'), toBoolean(0), toBoolean(false), toString(1), toString(1.0), toString(1e7), toString(0.001), toString(-0.00012), toString(123456789.125), toString(true), toString(null)
toIntegerOrNull([1]), toFloatOrNull(true), toBooleanOrNull(1.5), toStringOrNull({}), toIntegerList(['1', 'x', null, 2.5]), toFloatList([1, '2']), toBooleanList(['true', 3]), toStringList([1, [2]])

// Text
toUpper('ßé'), toLower('İΣ'), upper('a'), lower('A'), trim(' a\u00a0\t\n'), ltrim(' a '), rtrim(' a '), btrim(' a '), reverse('a😀'), toUpper(null)
left('é😀c', 2), right('é😀c', 2), left('a', 5), substring('é😀c', 1), substring('abc', 1, 1), substring('abc', 5), replace('aXa', 'a', 'bb'), replace('abc', '', '-'), replace('a', null, 'b')
split('a,b,,', ','), split('', ','), split('abc', ''), split('a--b', '--'), split('a.b', '.'), size(randomUUID())
! left('a', -1)
! substring('a', -1)

// Numbers
abs(-1), abs(-1.5), sign(-0.5), sign(0), ceil(1.2), floor(-1.2), ceil(1), sqrt(2), sqrt(-1), isNaN(0.0 / 0.0), isNaN(1), pi(), e(), rand() < 1
round(2.5), round(-2.5), round(5), round(0.49999999999999994), round(2.675, 2), round(-2.55, 1), round(9.995, 2), round(1.5, 3), round(-0.001, 1), round(-0.2)
exp(0), log(1), log10(1000), sin(0), cos(0), tan(0), round(exp(1.5), 12), round(log(7), 12)
! nosuchfunction(1)
? asin(1)

// Dates and times
date('2024-02-29'), date('20240229'), date('2024-02'), date('2024'), date({year: 2024, month: 2}), date(datetime('2024-01-01T23:00-05:00')), date(null)
localtime('10:00'), localtime('101112'), time('10:00:01.5+02:00'), time('10:00'), localtime({hour: 1, minute: 2, second: 3, millisecond: 4}), time({hour: 1, timezone: '-03:30'})
datetime('2020-11-27T23:48:24'), datetime('2020-11-27T23:48:24.120Z'), datetime('2020-11-27T23:48+0530'), datetime('2020-11-27'), datetime('2020-06-01T10:00[Europe/Zagreb]'), datetime(replace('2020-11-27 23:48:24', ' ', 'T'))
datetime('2024-03-31T02:30[Europe/Zagreb]'), datetime('2024-10-27T02:30[Europe/Zagreb]'), datetime('2024-10-27T02:30+01:00[Europe/Zagreb]'), localdatetime('2020-01-01T00:00:00.000001')
datetime({epochMillis: 1700000000123}), datetime({epochSeconds: -1}), datetime({epochMillis: 0, timezone: 'Asia/Tokyo'}), datetime.fromEpochMillis(-1), datetime.fromEpoch(1, 5)
datetime({year: 2020, month: 1, day: 2, hour: 3, timezone: 'UTC'}), localdatetime({date: date('2020-01-02'), hour: 3}), datetime({datetime: datetime('2020-01-01T00:00Z'), timezone: '+02:00'}), datetime({datetime: localdatetime('2020-01-01T00:00'), timezone: 'Asia/Tokyo'})
datetime(localdatetime('2020-01-01T10:00')), localdatetime(datetime('2020-01-01T10:00+02:00')), localtime(datetime('2020-01-01T10:00Z')), time(datetime('2020-01-01T10:00+02:00'))
[t IN [datetime('2021-01-03T04:05:06.007008009+01:30')] | [t.year, t.quarter, t.month, t.week, t.weekYear, t.day, t.ordinalDay, t.dayOfWeek, t.hour, t.minute, t.second, t.millisecond, t.microsecond, t.nanosecond, t.timezone, t.offset, t.offsetMinutes, t.offsetSeconds, t.epochSeconds, t.epochMillis]]
[t IN [datetime({epochMillis: -1, timezone: 'UTC'})] | [t.epochMillis, t.epochSeconds, t.timezone, toString(t)]], toString(date('0099-01-01') - duration('P100Y')), toString(time('10:00Z'))
date('2020-01-31') + duration('P1M1DT25H'), date('2020-01-31') - duration('PT1H'), localtime('23:00') + duration('PT2H'), datetime('2024-03-30T12:00[Europe/Zagreb]') + duration('P1D'), datetime('2024-03-30T12:00[Europe/Zagreb]') + duration('PT24H'), duration('P1D') + localdatetime('2020-01-01T00:00')
date('2020-01-01') < date('2020-01-02'), datetime('2020-01-01T01:00+01:00') = datetime('2020-01-01T00:00Z'), datetime('2020-01-01T01:00+01:00') > datetime('2020-01-01T00:00Z'), time('10:00+01:00') < time('09:30Z'), date('2020-01-01') < datetime('2021-01-01T00:00Z')
date.truncate('month', date('2020-05-17')), date.truncate('week', datetime('2020-05-17T10:00Z')), datetime.truncate('hour', datetime('2020-05-17T10:20+02:00')), datetime.truncate('year', date('2020-05-17')), localdatetime.truncate('day', localdatetime('2020-05-17T10:20'))
datetime() > datetime('2020-01-01T00:00Z'), date() = date(datetime()), timestamp() > 0, datetime({timezone: 'Asia/Tokyo'}).offset
! date('2023-02-29')
! date('2020-01-01T10:00')
! datetime('2020-11-27 23:48:24')
! datetime({epochMillis: null})
! datetime({epochMillis: '1'})
! datetime('2020-01-01T00:00+05:00[Europe/Zagreb]')
! date({year: 2020, day: 3})
! date('2020-01-01').hour
? date('2020-W10-1')

// Durations
duration('P14M3W2DT25H61M'), duration('PT-0.5S'), duration('P-1D'), duration({days: 0}), duration({years: 1, hours: 1.5, milliseconds: -1}), duration('PT1S') * 3, duration('P1D') - duration('PT1H')
toString(duration('P-14MT-61.25S')), toString(duration({seconds: -60, milliseconds: 500})), toString(duration('PT0S')), duration('P1D') = duration('PT24H'), duration('P1D') < duration('P2D'), duration('P1D') <= duration('P1D')
[d IN [duration('P14M17DT26H3M4.5S'), duration('PT-61.5S')] | [d.years, d.months, d.monthsOfYear, d.weeks, d.days, d.hours, d.minutes, d.minutesOfHour, d.seconds, d.secondsOfMinute, d.milliseconds, d.nanoseconds]]
duration.between(date('2020-01-31'), date('2020-02-29')), duration.between(date('2020-03-31'), date('2019-02-28')), duration.between(datetime('2020-01-01T12:00Z'), datetime('2020-03-01T11:00:00.5+02:00')), duration.inDays(date('2020-01-01'), date('2021-01-01')), duration.inMonths(localdatetime('2020-01-01T12:00'), localdatetime('2020-03-01T11:00')), duration.inSeconds(datetime('2024-03-30T12:00[Europe/Zagreb]'), datetime('2024-03-31T12:00[Europe/Zagreb]'))
! duration('soon')
? duration({days: 0.3})

// Points
point({x: 1, y: 2}), point({x: 1, y: 2, z: 3}), point({latitude: 45.5, longitude: 16}), point({latitude: 1, longitude: 2, height: 3}), point({x: 1, y: 2, crs: 'WGS-84'}), point({x: 1, y: null}), toString(point({x: 1, y: 2, srid: 4326}))
[p IN [point({latitude: 1, longitude: 2, height: 3})] | [p.x, p.y, p.z, p.latitude, p.longitude, p.height, p.srid, p.crs, p = p]]
! point({latitude: 91, longitude: 0})
! point({x: 1, y: 2}).latitude
