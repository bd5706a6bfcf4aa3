//! Makes Kafka clients that connect only where their tenant may.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::Mutex;

use rdkafka::bindings::{
    rd_kafka_brokers_add, rd_kafka_conf, rd_kafka_conf_set_connect_cb,
    rd_kafka_oauthbearer_set_token,
};
use rdkafka::client::{Client, OAuthToken};
use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::{ClientConfig, ClientContext};
use socket2::{SockAddr, SockAddrStorage};

use super::forward::Deliveries;
use super::group::Membership;
use super::oauth::Issuer;
use crate::net::ClientOptions;
use crate::net::egress::Denied;

/// For the client's words that do not say their cause.
const ADVICE: [(&[&str], &str); 6] = [
    (
        &["certificate verify failed"],
        "its certificate is from an unknown CA, or for another name. Give the CA in ssl.ca.location or ssl.ca.pem",
    ),
    (&["alert bad certificate"], "it wants a client certificate that it trusts"),
    (&["alert certificate required"], "it wants a client certificate"),
    (&[": ssl://", "closed by peer"], "it may want a SASL login, with security.protocol=SASL_SSL"),
    (
        &["closed by peer", "APIVERSION_QUERY"],
        "it may want TLS, with security.protocol=SSL or SASL_SSL",
    ),
    (
        &["GSSAPI Error"],
        "Kerberos gave no ticket. Run kinit, or name a keytab in KRB5_CLIENT_KTNAME",
    ),
];

/// Holds secrets, so it has no `Debug`.
#[derive(Clone)]
pub struct Maker {
    /// With no brokers.
    pub config: ClientConfig,
    pub brokers: String,
    pub issuer: Issuer,
    pub client_options: ClientOptions,
}

/// What a client of any kind notes, and its callbacks read.
#[derive(Default)]
pub struct Context {
    issuer: Issuer,
    client_options: ClientOptions,
    /// The latest address that it was kept from.
    pub denied: Mutex<Option<Denied>>,
    /// The client's own words on its latest failure. They name the address that it tried.
    pub trouble: Mutex<Option<String>>,
    pub membership: Membership,
    pub deliveries: Deliveries,
}

impl ClientContext for Context {
    const ENABLE_REFRESH_OAUTH_TOKEN: bool = true;

    fn generate_oauth_token(
        &self,
        _: Option<&str>,
    ) -> Result<OAuthToken, Box<dyn std::error::Error>> {
        Ok(self
            .issuer
            .token(&self.client_options)
            .inspect_err(|cause| *self.trouble.lock().unwrap() = Some(cause.clone()))?)
    }

    fn log(&self, _: RDKafkaLogLevel, facility: &str, line: &str) {
        tracing::debug!("Kafka client: {line}");
        if facility == "FAIL" {
            let cause = line.split_once("]: ").map_or(line, |(_thread, cause)| cause);
            let advice = ADVICE
                .iter()
                .find(|(signs, _)| signs.iter().all(|sign| line.contains(sign)))
                .map(|(_, advice)| format!("{advice}: "));
            *self.trouble.lock().unwrap() = Some(advice.unwrap_or_default() + cause);
        }
    }

    /// The poll that calls this returns the error too.
    fn error(&self, _: KafkaError, _: &str) {}
}

impl Maker {
    /// The crate takes no callback for connecting. So the client is made with no broker to connect
    /// to, and gets the callback before it gets its brokers.
    pub fn make<T: FromClientConfigAndContext<Context>>(
        &self,
        inner: fn(&T) -> &Client<Context>,
    ) -> KafkaResult<T> {
        let brokers = CString::new(&*self.brokers)?;
        let client = self.config.create_with_context(Context {
            issuer: self.issuer.clone(),
            client_options: self.client_options.clone(),
            ..Context::default()
        })?;
        let native = inner(&client).native_ptr();
        // Later ones come through polls, which a client for one question never gets.
        if self.config.get("sasl.mechanism") == Some("OAUTHBEARER") {
            let issued =
                self.issuer.token(&self.client_options).map_err(KafkaError::ClientCreation)?;
            let token = CString::new(issued.token)?;
            let principal = CString::new(issued.principal_name)?;
            // SAFETY: it copies both strings, and takes no extensions and no buffer for an error.
            unsafe {
                rd_kafka_oauthbearer_set_token(
                    native,
                    token.as_ptr(),
                    issued.lifetime_ms,
                    principal.as_ptr(),
                    null_mut(),
                    0,
                    null_mut(),
                    0,
                )
            };
        }
        // SAFETY: the client owns its configuration, and only the threads of brokers read that
        // callback. It has none yet.
        unsafe {
            rd_kafka_conf_set_connect_cb(rd_kafka_conf(native).cast_mut(), Some(connect));
            rd_kafka_brokers_add(native, brokers.as_ptr());
        }
        Ok(client)
    }
}

/// Gives 0, or an `errno`.
unsafe extern "C" fn connect(
    socket: c_int,
    address: *const libc::sockaddr,
    length: c_int,
    host_and_port: *const c_char,
    context: *mut c_void,
) -> c_int {
    // SAFETY: librdkafka passes an address of that length, a C string, and the pointer to the
    // client's context that the crate gave it, which outlives the client.
    let (context, name, target) = unsafe {
        let mut storage = SockAddrStorage::zeroed();
        std::ptr::copy_nonoverlapping(
            address.cast::<u8>(),
            (&raw mut storage).cast(),
            length as usize,
        );
        (
            &*context.cast::<Context>(),
            CStr::from_ptr(host_and_port).to_string_lossy(),
            SockAddr::new(storage, length as u32),
        )
    };
    let (host, Some(target)) =
        (name.rsplit_once(':').map_or(&*name, |(host, _)| host), target.as_socket())
    else {
        return libc::EAFNOSUPPORT;
    };
    if let Err(denied) = context.client_options.egress.check(Some(host), target) {
        *context.denied.lock().unwrap() = Some(denied);
        return libc::EACCES;
    }
    // SAFETY: as above.
    let failed = unsafe { libc::connect(socket, address, length as u32) } != 0;
    let error = std::io::Error::last_os_error().raw_os_error();
    error.filter(|error| failed && *error != libc::EINPROGRESS).unwrap_or(0)
}
