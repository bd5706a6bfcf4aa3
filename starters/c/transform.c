/* For C++, rename this file to transform.cpp, and put -std=gnu++23 in compile_flags.txt. */
#include <sluicebox.h>

SB_TRANSFORM(bikes, message) {
    sb_value sighting = sb_json(message);
    sb_statement("MERGE (b:Bike {serial: $serial}) MERGE (d:Dock {id: $dock}) "
                 "MERGE (b)-[:SEEN_AT]->(d)");
    sb_param("serial", sb_field(sighting, "serial"));
    sb_param("dock", sb_field(sighting, "dock"));
}
