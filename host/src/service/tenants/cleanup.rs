//! Removes what a tenant has left on brokers and graph servers.

use futures_util::future::{BoxFuture, join_all};

use super::tenant::Tenant;
use crate::graph::Graph;
use crate::limits;
use crate::service::connections::ServerKind;
use crate::service::error::{Error, Result};
use crate::stream::{self, Definition};

/// Deletes the tenant's groups, checkpoints and dead letters. Returns what could not be deleted.
pub(super) async fn remove_from_servers(tenant: &Tenant) -> Result<Vec<String>> {
    let handles = tenant.streams().all();
    let connections = tenant.connections().list()?;
    let mut removals = Vec::<(_, BoxFuture<Result<()>>)>::new();
    for handle in &handles {
        // A group with another name may have been in use before the tenant was.
        if let Ok(Definition { source, .. }) =
            tenant.streams().complete_definition(&handle.name, &handle.spec())
            && tenant.streams().is_own_group(&source.group)
        {
            let what = format!("group {}", source.group);
            removals.push((
                what,
                Box::pin(async move {
                    let source = source.open_alone().await?;
                    stream::blocking(move || source.delete_group()).await.map_err(Error::invalid)
                }),
            ));
        }
    }
    for (name, _) in
        connections.iter().filter(|(_, connection)| connection.kind() == ServerKind::Graph)
    {
        removals.push((
            format!("checkpoints and dead letters in {name}"),
            Box::pin(async {
                let mut graph = Graph::open(
                    tenant.connections().get(name)?.graph(tenant.connections().egress())?,
                )
                .await?;
                Ok(graph.erase_bookkeeping(&tenant.scope().name).await?)
            }),
        ));
    }
    let mut bounded = Vec::new();
    for (what, removal) in removals {
        bounded.push(async move {
            let outcome = tokio::time::timeout(limits::REMOVAL_TIME, removal).await;
            outcome
                .unwrap_or_else(|_| Err(Error::invalid("it took too long")))
                .err()
                .map(|cause| format!("{what}: {cause}"))
        });
    }
    Ok(join_all(bounded).await.into_iter().flatten().collect())
}
