// Each line is a statement that a stream must be allowed to send, and that must do there what it
// does when it is typed.

MERGE (a:A {id: 1}) MERGE (b:B {id: 2}) MERGE (c:A:C {id: 3}) MERGE (a)-[:R {w: 1}]->(b) MERGE (b)-[:S]->(c)
CREATE (delete:`Odd ``Label` {`a b`: 'it\'s "x" \\ \u00e9 \t', é: "//"}) SET delete.match = delete.é + '/*'
MATCH (n:A|B) WHERE n:!C AND n IS A|B SET n.found = 'expression'
MATCH (n IS A&!C WHERE n.id > 0)-[r:R|S WHERE r.w = 1]->(:%) SET n IS Seen
MATCH (n:A) SET n.others = [m IN [n] WHERE m:A|B | m.id], n.far = [(n)-->(m) WHERE m:B | m.id]
MATCH p = shortestPath((:A {id: 1})-[*..5]-(:C)) CREATE (:Out {shortest: length(p)})
MATCH (a:A {id: 1}), (c:C) CREATE (:Out {shortest: length(shortestPath((a)-[*]->(c)))})
MATCH p = ANY SHORTEST (:A {id: 1})-->+(:C) CREATE (:Out {any: length(p)})
MATCH SHORTEST 1 GROUPS (:A {id: 1}) ((x)-[r]->(y) WHERE x.id < y.id){1,3} (:C) CREATE (:Out {hops: size(r)})
MATCH (n:A) USING SCAN n:A WHERE (n)-->() AND EXISTS { (n)-->(:B) } AND COUNT { (n)--() } > 0 SET n.linked = true
CREATE (:Out {types: [1 IS :: INTEGER NOT NULL, 'a' :: STRING | FLOAT, [1] IS NOT TYPED LIST<ZONED DATETIME>]})
CREATE (:Out {text: 'a' || trim(LEADING 'x' FROM 'xb') || trim(BOTH FROM ' c') || normalize('d', NFKC), normal: 'e' IS NFC NORMALIZED})
CREATE (:Out {sign: +(1), chain: 1 < 1 + 1 < 3 <= 3, case: CASE 3 WHEN 1, 2 THEN 'low' WHEN > 2, IS NULL THEN 'high' END})
MATCH (n:B) SET n['dynamic' + 1] = 1, n:$('Extra') REMOVE n['gone'], n:$(['Gone'])
MATCH (a:A {id: 1}) MERGE (a)-[:$('DYNAMIC')]->(:Base:$all(['X', 'Y']) {id: 9})
UNWIND [3, 1, 2] AS x ORDER BY x DESC OFFSET 1 LIMIT 1 INSERT (:Out&Inserted {x: x})
MATCH (n:B) OPTIONAL CALL (n) { MATCH (n)-->(m:None) RETURN m } CREATE (:Out {missing: m IS NULL})
UNWIND ['a', 'b'] AS x WITH x + '!' AS y, count(*) AS n ORDER BY x + '!' CREATE (:Out {y: y, n: n}) FINISH
CREATE (:Out {similar: vector.similarity.cosine([1.0, 0.0], [1.0, 0.0]), day: date.truncate('month', date('2020-02-03'))})

// Cypher 25
LET a = 1, b = 'two' FILTER a = 1 CREATE (:Out {a: a, b: b})
MATCH (n:A) FILTER WHERE n.id = 3 LET twice = n.id * 2 SET n.twice = twice
FOR x IN [1, 2] MERGE (n:Each {x: x}) MATCH (b:B) MERGE (n)-[:OF]->(b)
MATCH (n:B) RETURN n NEXT SET n.next = 'yes'
WHEN false THEN CREATE (:Out {when: 1}) WHEN true THEN { CREATE (:Out {when: 2}) } ELSE CREATE (:Out {when: 3})
MATCH (n:A) CALL (n) { WHEN n.id = 1 THEN SET n.first = true ELSE SET n.first = false }
{ CREATE (:Out {part: 1}) UNION DISTINCT CREATE (:Out {part: 2}) }
CREATE (:Out {list: coll.sort(coll.distinct([2, 1, 2])), joined: string.join(['a', 'b'], '-'), size: size(toString(uuid()))})
CREATE (:Out {bits: uuid.mostSignificantBits(uuid('550e8400-e29b-41d4-a716-446655440000'))})
CREATE (:Out {norm: vector_norm(vector([3, 4], 2, INTEGER8), EUCLIDEAN), apart: vector_distance(vector([1], 1, INT), vector([2], 1, INT), MANHATTAN)})
MATCH REPEATABLE ELEMENTS p = (:A {id: 1})--{2}(n:A) CREATE (:Out {walk: n.id})
MATCH (n:B) CREATE (:Out {has: property_exists(n, id), all: allReduce(sum = 0, x IN [1, 2] | sum + x, sum < 9)})
MATCH (n:A) WITH n.id AS id, count(*) AS rows GROUP BY id CREATE (:Out {id: id, rows: rows})
