#include <sluicebox.h>

SB_TRANSFORM(orders, message) {
    sb_statement("MERGE (u:Customer {id: $u}) SET u.name = $name "
                 "MERGE (p:Product {id: $p}) SET p.title = $title "
                 "MERGE (u)-[b:BOUGHT]->(p) SET b.qty = $qty, b.at = $at");
    sb_params(sb_json(message));
}
