/** The frame around every screen, and which screen an address names. */

import { Building2, Cable, Code, Gauge, KeyRound, Waves, Waypoints } from "lucide-preact";
import { ConnectionList } from "./admin/Connections";
import { Tenants } from "./admin/Tenants";
import { Tokens } from "./admin/Tokens";
import { UsageScreen } from "./admin/Usage";
import { useRead } from "./api";
import { editIn } from "./edits";
import { Failure } from "./parts/Failure";
import { Empty } from "./parts/notices";
import { Page } from "./parts/Page";
import { Query } from "./Query";
import { link, linkInTenant, useRoute } from "./route";
import { Me, TENANT } from "./session";
import { SignOut } from "./SignOut";
import { NewStream } from "./streams/NewStream";
import { StreamScreen } from "./streams/Stream";
import { Streams } from "./streams/Streams";
import { ModuleScreen, NewTransform } from "./transforms/Module";
import { Transforms } from "./transforms/Transforms";
import type { Identity } from "./types";

export function App() {
  const route = useRoute();
  const { data: me, error } = useRead<Identity>("me");
  const ways = (
    <>
      {TENANT && (me?.operator ?? true) && (
        <a class="button" href={linkInTenant(null)}>
          Leave tenant
        </a>
      )}
      <SignOut />
    </>
  );
  if (!me) {
    return (
      <main class="sign-in">
        <Failure error={error}>
          <div class="row">{ways}</div>
        </Failure>
      </main>
    );
  }
  editIn(me.tenant);

  const administers = me.token.role === "administer";
  const sections = [
    { name: "Streams", Icon: Waves, shown: true },
    { name: "Transforms", Icon: Code, shown: true },
    { name: "Query", Icon: Waypoints, shown: true },
    { name: "Connections", Icon: Cable, shown: true },
    { name: "Usage", Icon: Gauge, shown: true },
    { name: "Tokens", Icon: KeyRound, shown: administers },
    { name: "Tenants", Icon: Building2, shown: me.operator },
  ].filter(({ shown }) => shown);
  const [section = "streams"] = route;
  const isOffered = section.startsWith("new-")
    ? me.token.role !== "view"
    : sections.some(({ name }) => name.toLowerCase() === section) &&
      // A change of settings closes the tenant that it is about, with any request that is made in it.
      !(section === "tenants" && TENANT);
  return (
    <Me.Provider value={me}>
      <div class="frame">
        <header>
          <a class="brand" href={link()}>
            <img src="icon.svg" alt="" width="26" height="26" /> Sluicebox
          </a>
          <nav aria-label="Sections">
            {sections.map(({ name, Icon }) => (
              <a
                href={name === "Tenants" ? linkInTenant(null, "tenants") : link(name.toLowerCase())}
                aria-current={name.toLowerCase() === section && "page"}
              >
                <Icon size={17} /> {name}
              </a>
            ))}
          </nav>
          <div class="who">
            <p>
              <strong>{me.token.name}</strong> in {me.tenant}
            </p>
            {ways}
          </div>
        </header>
        <main key={route.slice(0, 2).join("/")}>{screen(isOffered ? route : ["none"])}</main>
      </div>
    </Me.Provider>
  );
}

function screen([section = "streams", name, tab]: string[]) {
  switch (section) {
    case "streams":
      return name ? <StreamScreen name={name} tab={tab} /> : <Streams />;
    case "new-stream":
      return <NewStream />;
    case "transforms":
      return name ? <ModuleScreen name={name} /> : <Transforms />;
    case "new-transform":
      return <NewTransform kind={name} />;
    case "query":
      return <Query drawn={name === "now" ? (tab ?? "") : undefined} />;
    case "connections":
      return <ConnectionList />;
    case "usage":
      return <UsageScreen />;
    case "tokens":
      return <Tokens />;
    case "tenants":
      return <Tenants />;
    default:
      return (
        <Page title="Not found">
          <Empty title="There is no such screen for your token">Choose one from the menu.</Empty>
        </Page>
      );
  }
}
