//! Every operation, with the least right that it takes. Cypher is in [`super::session`].

use super::auth::Right::{Administer, Operate, Operator, View};
use super::auth::{Grant, IssuedToken, NewToken, TokenStatus};
use super::caller::{Caller, Identity};
use super::connections::Connection;
use super::error::Result;
use super::letters::{self, Choice, Listed, Page, Retried, Retry};
use super::logs::{self, LogLine};
use super::preview::{Check, Checked, Connected, Sample, Trial, Tried};
use super::settings::TenantChange;
use super::streams::{
    Backlogs, DesiredState, IfRunning, Letter, Limit, Move, PartitionStatus, Reading, Rollback,
    Saving, Seek, StreamSpec, StreamStatus, StreamVersion, Streams, Watched,
};
use super::tenants::{Removed, TenantStatus, Usage};
use crate::catalog::{AuditEntry, ModuleVersion};
use crate::graph::Size;
use crate::toolchain::Script;

/// Whose streams the metrics cover.
#[derive(PartialEq)]
pub enum Coverage {
    OneTenant,
    /// Only for the operator. Other callers get their own tenant's.
    AllTenants,
}

impl Caller {
    /// The streams, as users of modules and connections.
    fn users(&self) -> &Streams {
        self.tenant.streams()
    }

    pub async fn identity(&self) -> Result<Identity> {
        self.read(View, "say who it is", async { Ok(self.describe()) }).await
    }

    pub async fn modules(&self) -> Result<Vec<ModuleVersion>> {
        self.read(View, "list modules", async { self.tenant.modules().list() }).await
    }

    /// At least one version, the latest first.
    pub async fn module_versions(&self, name: &str) -> Result<Vec<ModuleVersion>> {
        self.read(View, "list modules", async { self.tenant.modules().versions(name) }).await
    }

    pub async fn module_script(&self, name: &str) -> Result<Option<Script>> {
        self.read(Operate, "read scripts", async { self.tenant.modules().script(name) }).await
    }

    pub async fn try_transform(&self, trial: Trial) -> Result<Tried> {
        let stream = trial.stream.clone().unwrap_or_default();
        let work = self.tenant.previewer().try_transform(trial);
        self.change(Operate, "test transform", &stream, work).await
    }

    /// With the name of a `script`, which says its language, `content` is its text. The content is
    /// not read until the caller's right has been checked.
    pub async fn upload_module(
        &self,
        name: &str,
        script: Option<String>,
        content: impl Future<Output = Result<Vec<u8>>>,
    ) -> Result<ModuleVersion> {
        let Self { tenant, precondition, abandoned, .. } = self;
        let upload = async {
            let content = content.await?;
            tenant
                .modules()
                .upload(name, script, content, self.users(), precondition, abandoned)
                .await
        };
        self.change(Operate, "upload module", name, upload).await
    }

    pub async fn roll_module_back(&self, name: &str) -> Result<ModuleVersion> {
        let work = self.tenant.modules().roll_back(name, self.users(), &self.precondition);
        self.change(Operate, "roll back module", name, work).await
    }

    pub async fn remove_module(&self, name: &str) -> Result<()> {
        let work = self.tenant.modules().remove(name, self.users(), &self.precondition);
        self.change(Operate, "remove module", name, work).await
    }

    pub async fn connections(&self) -> Result<Vec<(String, Connection)>> {
        self.read(View, "list connections", async { self.tenant.connections().list() }).await
    }

    pub async fn put_connection(&self, name: &str, connection: Connection) -> Result<()> {
        let work = self.tenant.connections().put(
            name,
            connection,
            &self.grant,
            self.users(),
            &self.precondition,
        );
        self.change(Administer, "save connection", name, work).await
    }

    pub async fn remove_connection(&self, name: &str) -> Result<()> {
        let work =
            self.tenant.connections().remove(name, &self.grant, self.users(), &self.precondition);
        self.change(Administer, "remove connection", name, work).await
    }

    pub async fn streams(&self) -> Result<Vec<StreamStatus>> {
        self.read(View, "list streams", async { Ok(self.tenant.streams().list()) }).await
    }

    pub async fn watch_streams(&self, coverage: Coverage) -> Result<Vec<Watched>> {
        let tenants = match coverage == Coverage::AllTenants && self.grant.right() == Operator {
            true => self.service.tenants.all(),
            false => vec![self.tenant.clone()],
        };
        let watch =
            async { Ok(tenants.iter().flat_map(|tenant| tenant.streams().watch()).collect()) };
        self.read(View, "read metrics", watch).await
    }

    pub async fn stream(&self, name: &str) -> Result<StreamStatus> {
        self.read(View, "show stream", async { self.tenant.streams().status(name) }).await
    }

    pub async fn stream_with_advice(&self, name: &str) -> Result<StreamStatus> {
        self.read(View, "show stream", self.tenant.streams().status_with_advice(name)).await
    }

    pub async fn show_stream(&self, name: &str) -> Result<StreamStatus> {
        self.read(View, "show stream", self.tenant.streams().full_status(name)).await
    }

    pub async fn stream_logs(&self, name: &str, after: u64) -> Result<Vec<LogLine>> {
        let lines = async {
            self.tenant.streams().get(name)?;
            Ok(logs::lines(&self.tenant.scope().name, name, after))
        };
        self.read(View, "read logs", lines).await
    }

    /// The stream's saved definition, and its revision.
    pub async fn stream_definition(&self, name: &str) -> Result<(StreamSpec, String)> {
        let read = async {
            let spec = self.tenant.streams().get(name)?.spec();
            let revision = self.tenant.scope().catalog.revision(&spec);
            Ok((spec.masked(), revision))
        };
        self.read(View, "show stream", read).await
    }

    pub async fn stream_history(&self, name: &str) -> Result<Vec<StreamVersion>> {
        self.read(View, "show stream", async { self.tenant.streams().versions(name) }).await
    }

    pub async fn roll_stream_back(&self, name: &str, rollback: Rollback) -> Result<()> {
        let roll = self.tenant.streams().roll_back(name, rollback, &self.grant, &self.precondition);
        self.change(Operate, "roll back stream", name, roll).await
    }

    pub async fn stream_readings(&self, name: &str) -> Result<Vec<Reading>> {
        let work = async { Ok(self.tenant.streams().get(name)?.readings.all()) };
        self.read(View, "show stream", work).await
    }

    pub async fn lags(&self) -> Result<Backlogs> {
        self.read(View, "list streams", async { Ok(self.tenant.streams().lags().await) }).await
    }

    pub async fn letter_counts(&self) -> Result<Backlogs> {
        let work = async { Ok(self.tenant.streams().letter_counts().await) };
        self.read(View, "list dead letters", work).await
    }

    pub async fn graph_size(&self, stream: &str) -> Result<Size> {
        self.read(View, "read the graph", self.tenant.streams().graph_size(stream)).await
    }

    pub async fn offered_topics(&self, stream: &str) -> Result<Vec<String>> {
        self.read(Operate, "list topics", self.tenant.previewer().offered_topics(stream)).await
    }

    pub async fn samples(&self, stream: &str, topics: Option<Vec<String>>) -> Result<Vec<Sample>> {
        self.read(Operate, "read messages", self.tenant.previewer().samples(stream, topics)).await
    }

    pub async fn connect_stream(&self, name: &str) -> Result<Connected> {
        let connect = self.tenant.previewer().connect_stream(name, &self.grant);
        self.change(Operate, "connect stream", name, connect).await
    }

    pub async fn create_indexes(&self, stream: &str) -> Result<Vec<String>> {
        let work = self.tenant.previewer().create_indexes(stream);
        self.change(Operate, "create indexes", stream, work).await
    }

    pub async fn save_stream(&self, name: &str, spec: StreamSpec, saving: Saving) -> Result<()> {
        let action =
            if self.tenant.streams().get(name).is_ok() { "alter stream" } else { "create stream" };
        let connections =
            Vec::from_iter(spec.new_connections.iter().flatten().map(|it| it.0.clone()));
        let save = self.tenant.streams().save(name, spec, saving, &self.grant, &self.precondition);
        let result = self.change(Operate, action, name, save).await;
        connections.iter().for_each(|name| self.note("save connection", name, &result));
        result
    }

    pub async fn adopt_stream(&self, name: &str) -> Result<()> {
        self.change(Operate, "adopt stream", name, self.tenant.streams().adopt(name, &self.grant))
            .await
    }

    pub async fn drop_stream(&self, name: &str) -> Result<()> {
        let work = self.tenant.streams().remove(name, &self.precondition);
        self.change(Operate, "drop stream", name, work).await
    }

    pub async fn start_stream(&self, name: &str, limit: Limit) -> Result<()> {
        self.change(Operate, "start stream", name, self.tenant.streams().start(name, limit)).await
    }

    pub async fn stop_stream(&self, name: &str) -> Result<()> {
        self.change(Operate, "stop stream", name, self.tenant.streams().stop(name)).await
    }

    pub async fn set_all_streams(&self, desired: DesiredState) -> Result<()> {
        let action = match desired {
            DesiredState::Running => "start all streams",
            DesiredState::Stopped => "stop all streams",
        };
        self.change(Operate, action, "", self.tenant.streams().set_all(desired)).await
    }

    /// A check runs the transform, and fixes the stream's first position.
    pub async fn check_stream(&self, name: &str, check: Check) -> Result<Checked> {
        let work = self.tenant.previewer().check_stream(name, check);
        self.change(Operate, "check stream", name, work).await
    }

    pub async fn seek_stream(
        &self,
        name: &str,
        seek: &Seek,
        if_running: IfRunning,
    ) -> Result<Vec<PartitionStatus>> {
        let work = self.tenant.streams().seek(name, seek, if_running, &self.precondition);
        self.change(Operate, "seek stream", name, work).await
    }

    pub async fn preview_seek(&self, name: &str, seek: &Seek) -> Result<Vec<Move>> {
        self.read(Operate, "seek stream", self.tenant.streams().preview_seek(name, seek)).await
    }

    pub async fn skip_message(&self, stream: &str) -> Result<Vec<Letter>> {
        self.change(Operate, "skip message", stream, self.tenant.streams().skip_message(stream))
            .await
    }

    pub async fn list_letters(&self, stream: &str, page: Page) -> Result<Listed> {
        let list =
            async { letters::list(&mut self.tenant.streams().store(stream).await?, page).await };
        self.read(View, "list dead letters", list).await
    }

    pub async fn show_letter(&self, stream: &str, id: String) -> Result<Vec<Letter>> {
        let show =
            async { letters::show(&mut self.tenant.streams().store(stream).await?, id).await };
        self.read(View, "show dead letters", show).await
    }

    pub async fn retry_letters(&self, stream: &str, retry: Retry) -> Result<Retried> {
        let work = letters::retry_stream(self.tenant.streams(), stream, retry);
        self.change(Operate, "retry dead letters", stream, work).await
    }

    pub async fn drop_letters(&self, stream: &str, choice: Choice) -> Result<usize> {
        let drop =
            async { letters::drop(&mut self.tenant.streams().store(stream).await?, choice).await };
        self.change(Operate, "drop dead letters", stream, drop).await
    }

    pub async fn usage(&self) -> Result<Usage> {
        self.read(View, "read usage", async { self.tenant.usage() }).await
    }

    pub async fn tokens(&self) -> Result<Vec<TokenStatus>> {
        let tenants = if self.tenant.scope().is_hosted() {
            vec![self.tenant.clone()]
        } else {
            self.service.tenants.all()
        };
        let owned = |grant: &Grant| {
            tenants.iter().flat_map(|tenant| tenant.streams().owned_by(grant)).collect()
        };
        self.read(Administer, "list tokens", async { Ok(self.tenant.tokens().list(owned)) }).await
    }

    pub async fn create_token(&self, name: &str, token: NewToken) -> Result<IssuedToken> {
        self.change(Administer, "create token", name, self.tenant.tokens().create(name, token))
            .await
    }

    pub async fn revoke_token(&self, name: &str) -> Result<()> {
        self.change(Administer, "revoke token", name, self.tenant.tokens().revoke(name)).await
    }

    pub async fn audit(&self, count: u32) -> Result<Vec<AuditEntry>> {
        let work = async { Ok(self.tenant.scope().catalog.audit(count)?) };
        self.read(Administer, "read the audit log", work).await
    }

    pub async fn tenants(&self) -> Result<Vec<TenantStatus>> {
        self.read(Operator, "list tenants", async { self.service.tenants.list() }).await
    }

    pub async fn show_tenant(&self, name: &str) -> Result<TenantStatus> {
        self.read(Operator, "show tenant", async { self.service.tenants.get(name)?.describe() })
            .await
    }

    pub async fn create_tenant(&self, name: &str, settings: TenantChange) -> Result<TenantStatus> {
        self.visit(None)?
            .change(Operator, "create tenant", name, self.service.tenants.create(name, settings))
            .await
    }

    pub async fn alter_tenant(&self, name: &str, settings: TenantChange) -> Result<TenantStatus> {
        let work = self.service.tenants.alter(name, settings, &self.precondition);
        self.visit(None)?.change(Operator, "alter tenant", name, work).await
    }

    pub async fn preview_tenant(&self, name: &str, settings: TenantChange) -> Result<Vec<String>> {
        self.read(Operator, "alter tenant", self.service.tenants.preview(name, settings)).await
    }

    pub async fn remove_tenant(&self, name: &str) -> Result<Removed> {
        let work = self.service.tenants.remove(name, &self.precondition);
        self.visit(None)?.change(Operator, "remove tenant", name, work).await
    }

    pub async fn rotate_key(&self) -> Result<()> {
        self.visit(None)?
            .change(Operator, "rotate the key", "", self.service.tenants.rotate_key())
            .await
    }
}
