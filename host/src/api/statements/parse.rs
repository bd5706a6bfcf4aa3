//! The grammar of stream statements.

use std::num::NonZeroU32;

use crate::cypher::ast::Expr;
use crate::cypher::parser::Parser;
use crate::cypher::{Kind, SyntaxError, Token};
use crate::service::{Broker, Check, DesiredState, Limit, Saving, StreamSpec, Strings};
use crate::source::Start;
use crate::value::{Map, Text, Value};

type Result<T> = std::result::Result<T, SyntaxError>;

pub enum Statement {
    Save(String, Box<StreamSpec>, Saving),
    Drop { name: String, if_present: bool },
    Start(String, Limit),
    Stop(String),
    All(DesiredState),
    Check(String, Check),
    Show,
    Call(Call),
}

pub struct Call {
    /// What follows `mg.`.
    pub name: String,
    pub arguments: Vec<Value>,
    /// Each column and its new name. Empty for `YIELD *`.
    pub yields: Option<Vec<(Text, Text)>>,
    /// The Cypher after that, with spaces in place of all before it, so errors keep their places.
    pub rest: Option<String>,
}

pub fn is_ours(start: &Parser) -> bool {
    let about_streams =
        ["STREAM", "STREAMS"].iter().any(|word| start.peek(1).is(word)) && !start.peek(2).is("=");
    let verb = ["CREATE", "ALTER", "DROP", "CHECK", "SHOW"].iter().any(|word| start.sees(word));
    verb && about_streams
        || ["START", "STOP"].iter().any(|word| start.sees(word)) && !start.peek(1).is("DATABASE")
        || ["CREATE KAFKA STREAM", "CREATE PULSAR STREAM", "CALL mg ."]
            .iter()
            .any(|phrase| start.sees(phrase))
}

pub fn statement(source: &str, tokens: &[Token], parameters: &Map) -> Result<Statement> {
    let mut reader = Reader { parser: Parser::new(source, tokens), parameters };
    if reader.parser.eat("CALL mg .") {
        return reader.call(source, tokens).map(Statement::Call);
    }
    let statement = reader.stream_statement()?;
    reader.parser.end().map(|()| statement)
}

struct Reader<'a> {
    parser: Parser<'a>,
    parameters: &'a Map,
}

impl Reader<'_> {
    fn stream_statement(&mut self) -> Result<Statement> {
        let parser = &mut self.parser;
        let creates = [
            ("CREATE KAFKA STREAM", Broker::Kafka),
            ("CREATE STREAM", Broker::Kafka),
            ("CREATE PULSAR STREAM", Broker::Pulsar),
        ];
        Ok(if let Some((_, broker)) = creates.into_iter().find(|(phrase, _)| parser.eat(phrase)) {
            let saving =
                if parser.eat("IF NOT EXISTS") { Saving::CreateIfMissing } else { Saving::Create };
            Statement::Save(self.name()?, self.clauses(Some(broker))?.into(), saving)
        } else if parser.eat("ALTER STREAM") {
            let saving =
                if parser.eat("IF EXISTS") { Saving::AlterIfPresent } else { Saving::Alter };
            Statement::Save(self.name()?, self.clauses(None)?.into(), saving)
        } else if parser.eat("DROP STREAM") {
            let before = parser.eat("IF EXISTS");
            Statement::Drop {
                name: self.name()?,
                if_present: before || self.parser.eat("IF EXISTS"),
            }
        } else if parser.sees("START ALL") || parser.sees("STOP ALL") {
            let desired = if parser.take().is("START") {
                DesiredState::Running
            } else {
                DesiredState::Stopped
            };
            parser.take();
            parser.expect("STREAMS").map(|()| Statement::All(desired))?
        } else if parser.eat("START STREAM") {
            Statement::Start(self.name()?, self.limit()?)
        } else if parser.eat("STOP STREAM") {
            Statement::Stop(self.name()?)
        } else if parser.eat("CHECK STREAM") {
            Statement::Check(
                self.name()?,
                Check { limit: self.limit()?, preview: false, ignores_texts: true },
            )
        } else if parser.eat("SHOW STREAMS") {
            Statement::Show
        } else {
            let shows = parser.take().is("SHOW");
            return parser.expected(if shows { "`STREAMS`" } else { "`STREAM` and a name" });
        })
    }

    fn clauses(&mut self, broker: Option<Broker>) -> Result<StreamSpec> {
        let mut spec = StreamSpec { broker, ..StreamSpec::default() };
        let mut seen = Vec::new();
        while !self.parser.peek(0).text.is_empty() {
            let mut word = self.parser.peek(0).text.to_ascii_uppercase();
            if word == "ON" {
                word = format!("ON {}", self.parser.peek(1).text.to_ascii_uppercase());
            }
            match (word.as_str(), broker) {
                _ if seen.contains(&word) => {
                    return self.parser.fail(format!("{word} defined multiple times in the query"));
                }
                ("BOOTSTRAP_SERVERS" | "CONFIGS" | "CREDENTIALS", Some(Broker::Pulsar)) => {
                    return self.parser.fail(format!("{word} is only for Kafka streams"));
                }
                ("SERVICE_URL", Some(Broker::Kafka)) => {
                    return self.parser.fail("SERVICE_URL is only for Pulsar streams");
                }
                _ => self.clause(&mut spec)?,
            }
            seen.push(word);
        }
        if seen.is_empty() && broker.is_none() {
            self.parser.expected("a clause to change")
        } else {
            Ok(spec)
        }
    }

    fn clause(&mut self, spec: &mut StreamSpec) -> Result<()> {
        let parser = &mut self.parser;
        if parser.eat("TOPICS") {
            spec.topics = Some(if parser.peek(0).is_name() {
                self.several(Self::dotted)?
            } else {
                self.text()?.split(',').map(String::from).collect()
            });
        } else if parser.eat("TRANSFORM") {
            spec.transform = Some(self.dotted()?);
        } else if parser.eat("CONSUMER_GROUP") {
            spec.group = Some(self.dotted()?);
        } else if parser.eat("BATCH_SIZE") {
            spec.limits.batch_size = Some(self.count()?);
        } else if parser.eat("BATCH_INTERVAL") {
            spec.writing.batch_interval = Some(self.count()?);
        } else if parser.eat("BOOTSTRAP_SERVERS") || parser.eat("SERVICE_URL") {
            spec.servers = Some(self.several(Self::text)?.join(","));
        } else if parser.eat("CONFIGS") {
            spec.configs = Some(self.strings()?);
        } else if parser.eat("CREDENTIALS") {
            spec.credentials = Some(self.strings()?);
        } else if parser.eat("SETTINGS") {
            spec.settings = Some(self.strings()?);
        } else if parser.eat("CONNECTION") {
            spec.connection = Some(self.dotted()?);
        } else if parser.eat("GRAPH") {
            spec.graph = Some(self.dotted()?);
        } else if parser.eat("SCHEMA_REGISTRY") {
            spec.schema_registry = Some(self.dotted()?);
        } else if parser.eat("VALUE_FORMAT") {
            spec.decoding.value_format = Some(self.choice()?);
        } else if parser.eat("KEY_FORMAT") {
            spec.decoding.key_format = Some(self.choice()?);
        } else if parser.eat("LOGICAL_TYPES") {
            spec.decoding.logical_types = Some(self.choice()?);
        } else if parser.eat("START AT BEGINNING") {
            spec.start = Some(Start::Beginning);
        } else if parser.eat("START AT END") {
            spec.start = Some(Start::End);
        } else if parser.eat("ON ERROR") {
            spec.dead_letters.on_error = Some(self.choice()?);
        } else if parser.eat("ON UNMATCHED") {
            spec.dead_letters.on_unmatched = Some(self.choice()?);
        } else if parser.eat("DEAD_LETTER_TOPIC") {
            spec.dead_letters.dead_letter_topic =
                Some(if parser.peek(0).is_name() { self.dotted()? } else { self.text()? });
        } else if parser.eat("DEAD_LETTER_LOG") {
            spec.dead_letters.dead_letter_log = Some(self.choice()?);
        } else if parser.eat("DEAD_LETTER_LIMIT") {
            spec.dead_letters.dead_letter_limit = Some(self.count_or_zero()?);
        } else if parser.eat("DELIVERY") {
            spec.dead_letters.at_least_once =
                Some(self.one_of([("AT LEAST ONCE", true), ("EXACTLY ONCE", false)])?);
        } else if parser.eat("MAX_RATE") {
            spec.writing.max_rate = Some(self.count_or_zero()?);
        } else if parser.eat("TRANSACTION_SIZE") {
            spec.writing.transaction_size = Some(self.count_or_zero()?);
        } else if parser.eat("LEVEL") {
            let level =
                parser.peek(0).text.parse().or_else(|_| parser.expected("0, 1, 2 or `AUTO`"))?;
            parser.take();
            spec.writing.level = Some(level);
        } else if parser.eat("TRANSFORM_TIMEOUT") {
            spec.limits.transform_timeout = Some(self.count()?);
        } else if parser.eat("TRANSFORM_MEMORY") {
            spec.limits.transform_memory = Some(self.count()?);
        } else if parser.eat("WORKERS") {
            spec.limits.workers = Some(self.count_or_zero()?);
        } else if parser.eat("CREATE_INDEXES") {
            spec.writing.create_indexes = Some(true);
        } else if parser.eat("ONLY_LABELS") {
            spec.rules.only_labels =
                Some(if parser.eat("*") { vec!["*".into()] } else { self.several(Self::name)? });
        } else if parser.eat("DELETES") {
            spec.rules.no_deletes = Some(self.one_of([("FORBIDDEN", true), ("ALLOWED", false)])?);
        } else if parser.eat("DRAFT") {
            spec.draft = Some(true);
        } else {
            return parser.expected("a clause such as TOPICS, TRANSFORM or START AT BEGINNING");
        }
        Ok(())
    }

    /// A value of a command-line option, with `_` for `-`.
    fn choice<T: clap::ValueEnum>(&mut self) -> Result<T> {
        let choices = T::value_variants().iter().filter_map(|choice| {
            Some((
                choice.to_possible_value()?.get_name().replace('-', "_").to_uppercase(),
                choice.clone(),
            ))
        });
        self.one_of(choices)
    }

    fn one_of<T>(&mut self, choices: impl IntoIterator<Item = (impl AsRef<str>, T)>) -> Result<T> {
        let choices = Vec::from_iter(choices);
        let words =
            Vec::from_iter(choices.iter().map(|(words, _)| format!("`{}`", words.as_ref())));
        let chosen = choices.into_iter().find(|(words, _)| self.parser.eat(words.as_ref()));
        chosen.map_or_else(|| self.parser.expected(&words.join(" or ")), |(_, choice)| Ok(choice))
    }

    fn count_or_zero(&mut self) -> Result<u32> {
        if self.parser.eat("0") { Ok(0) } else { self.count().map(u32::from) }
    }

    fn limit(&mut self) -> Result<Limit> {
        let mut after = |word| self.parser.eat(word).then(|| self.count()).transpose();
        Ok(Limit { batch_limit: after("BATCH_LIMIT")?, timeout: after("TIMEOUT")? })
    }

    fn name(&mut self) -> Result<String> {
        self.parser.name().map(String::from)
    }

    /// Names joined by `.` or `-`.
    fn dotted(&mut self) -> Result<String> {
        let mut name = self.name()?;
        while self.parser.sees(".") || self.parser.sees("-") {
            name += self.parser.take().text;
            name += &if self.parser.peek(0).kind == Kind::Integer {
                self.parser.take().text.into()
            } else {
                self.name()?
            };
        }
        Ok(name)
    }

    fn several<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.parser.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// As in Memgraph, a leading zero makes it octal.
    fn count(&mut self) -> Result<NonZeroU32> {
        let text = self.parser.peek(0).text;
        let number = match (text.strip_prefix("0x"), text.strip_prefix('0')) {
            (Some(digits), _) => u32::from_str_radix(digits, 16),
            (_, Some(digits)) => u32::from_str_radix(digits, 8),
            _ => text.parse(),
        };
        let Some(count) = number.ok().and_then(NonZeroU32::new) else {
            return self.parser.expected("a whole number from 1 to 4294967295");
        };
        self.parser.take();
        Ok(count)
    }

    /// A literal or a parameter.
    fn value(&mut self) -> Result<Value> {
        let token = self.parser.peek(0);
        if token.kind == Kind::Parameter && self.parameters.get(&token.name()).is_none() {
            return self.parser.fail(format!("the parameter {} is not given", token.text));
        }
        match if token.kind == Kind::Symbol {
            self.parser.expression()
        } else {
            self.parser.operand()
        }? {
            Expr::Literal(value) => Ok(value),
            Expr::Parameter(name) => Ok(self.parameters.field(&name).clone()),
            _ => self.parser.fail("expected a literal or a parameter before this"),
        }
    }

    fn text(&mut self) -> Result<String> {
        if !matches!(self.parser.peek(0).kind, Kind::String | Kind::Parameter) {
            return self.parser.fail("expected a string in quotes");
        }
        self.value()?.as_text().map_or_else(
            || self.parser.fail("the parameter before this must be a string"),
            |text| Ok(text.into()),
        )
    }

    fn strings(&mut self) -> Result<Strings> {
        self.parser.expect("{")?;
        let entry = |reader: &mut Self| {
            Ok((reader.text()?, reader.parser.expect(":").and_then(|()| reader.text())?))
        };
        let entries = if self.parser.sees("}") { Vec::new() } else { self.several(entry)? };
        self.parser.expect("}").map(|()| entries.into_iter().collect())
    }

    fn call(&mut self, source: &str, tokens: &[Token]) -> Result<Call> {
        let name = self.name()?;
        self.parser.expect("(")?;
        let arguments = if self.parser.sees(")") { Vec::new() } else { self.several(Self::value)? };
        self.parser.expect(")")?;
        let column = |parser: &mut Parser| {
            let column = parser.name()?;
            Ok((column.clone(), parser.after("AS", Parser::name)?.unwrap_or(column)))
        };
        let yields = self.parser.after("YIELD", |parser| {
            if parser.eat("*") { Ok(Vec::new()) } else { parser.list(column) }
        })?;
        let next = self.parser.peek(0);
        let end = tokens.last().map_or(0, |last| last.start + last.text.len());
        let blank = |before: &str| before.replace(|character| character != '\n', " ");
        let rest = (!next.text.is_empty())
            .then(|| blank(&source[..next.start]) + &source[next.start..end]);
        Ok(Call { name, arguments, yields, rest })
    }
}
