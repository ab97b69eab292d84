//! Parses a record without building the fields that nobody reads, which are most of a transcript.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

/// A value takes far more room than its text, so a longer list is read only this far.
const LONGEST_LIST: usize = 1000;

type Needs<'a> = &'a dyn Fn(&str) -> bool;

pub(super) fn parse(line: &[u8], needs: Needs<'_>) -> serde_json::Result<Value> {
    let mut parser = serde_json::Deserializer::from_slice(line);
    let record = Pruned(needs).deserialize(&mut parser)?;
    parser.end().map(|()| record)
}

#[derive(Clone, Copy)]
struct Pruned<'a>(Needs<'a>);

impl<'de> DeserializeSeed<'de> for Pruned<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Pruned<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(self)? {
            items.extend((items.len() < LONGEST_LIST).then_some(item));
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        // A raw key is borrowed, and no key that is needed holds an escape.
        while let Some(key) = object.next_key::<&RawValue>()? {
            match key.get().trim_matches('"') {
                key if self.0(key) => _ = fields.insert(key.to_owned(), object.next_value_seed(self)?),
                _ => _ = object.next_value::<IgnoredAny>()?,
            }
        }
        Ok(fields.into())
    }
}
