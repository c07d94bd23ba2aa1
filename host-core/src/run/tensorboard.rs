//! Metrics as a TensorBoard event file: `Event` messages of `event.proto`, in TFRecord frames.

use prost::Message;

use super::Measurement;

#[derive(Message)]
struct Event {
    #[prost(double, tag = "1")]
    wall_time: f64,
    #[prost(uint64, tag = "2")]
    step: u64,
    #[prost(string, optional, tag = "3")]
    file_version: Option<String>,
    #[prost(message, optional, tag = "5")]
    summary: Option<Summary>,
}

#[derive(Message)]
struct Summary {
    #[prost(message, repeated, tag = "1")]
    value: Vec<Scalar>,
}

#[derive(Message)]
struct Scalar {
    #[prost(string, tag = "1")]
    tag: String,
    /// Part of a `oneof`, so a zero has to be written too.
    #[prost(float, optional, tag = "2")]
    simple_value: Option<f32>,
}

/// The whole file. That of more metrics starts with that of fewer.
pub fn to_events(metrics: &[Measurement]) -> Vec<u8> {
    let wall_time = metrics.first().map_or(0.0, |row| row.wall_time);
    let header = Event { wall_time, file_version: Some("brain.Event:2".into()), ..Event::default() };
    [header]
        .into_iter()
        .chain(metrics.iter().map(event))
        .flat_map(|event| frame(&event.encode_to_vec()))
        .collect()
}

fn event(row: &Measurement) -> Event {
    let columns = serde_json::json!(row);
    let columns = columns
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(tag, _)| !["steps", "wall_time"].contains(&tag.as_str()));
    let value = columns.filter_map(|(tag, value)| {
        Some(Scalar { tag: tag.clone(), simple_value: Some(value.as_f64()? as f32) })
    });
    Event {
        wall_time: row.wall_time,
        step: row.steps,
        file_version: None,
        summary: Some(Summary { value: value.collect() }),
    }
}

fn frame(record: &[u8]) -> Vec<u8> {
    const CASTAGNOLI: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISCSI);
    let masked =
        |bytes: &[u8]| CASTAGNOLI.checksum(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes();
    let length = (record.len() as u64).to_le_bytes();
    [&length[..], &masked(&length), record, &masked(record)].concat()
}
