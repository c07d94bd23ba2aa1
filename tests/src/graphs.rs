//! Writes small ONNX graphs.

/// The bytes of a graph. Its tensors are named by numbers, which count up as they are made.
#[derive(Default)]
pub struct Graph {
    fields: Vec<u8>,
    /// How many tensors it has.
    pub tensors: usize,
}

impl Graph {
    /// Adds an input of floats.
    pub fn input(&mut self, shape: &[i64]) -> usize {
        let sizes: Vec<u8> = shape.iter().flat_map(|&size| nested(1, &integer(1, size))).collect();
        let kind = nested(2, &nested(1, &[integer(1, 1), nested(2, &sizes)].concat()));
        self.add(11, 1, kind)
    }

    /// Adds a constant.
    pub fn constant(&mut self, shape: &[i64], numbers: &[f64]) -> usize {
        let sizes = shape.iter().flat_map(|&size| integer(1, size)).collect();
        self.add(5, 8, [sizes, integer(2, 11), nested(9, bytemuck::cast_slice(numbers))].concat())
    }

    /// Adds a node with one output. An attribute is both the list of its integers, and the first of them.
    pub fn node(&mut self, operator: &str, inputs: &[usize], attributes: &[(&str, &[i64])]) -> usize {
        let mut node = nested(4, operator.as_bytes());
        node.extend(inputs.iter().flat_map(|&input| named(1, input)));
        for (name, integers) in attributes {
            let mut attribute = nested(1, name.as_bytes());
            attribute.extend(integers.iter().take(1).flat_map(|&first| integer(3, first)));
            attribute.extend(integers.iter().flat_map(|&listed| integer(8, listed)));
            node.extend(nested(5, &attribute));
        }
        self.add(1, 2, node)
    }

    /// The file, whose output is the last tensor.
    pub fn file(&self) -> Vec<u8> {
        nested(7, &[&self.fields[..], &nested(12, &named(1, self.tensors.saturating_sub(1)))].concat())
    }

    fn add(&mut self, tag: u64, name_tag: u64, message: Vec<u8>) -> usize {
        self.fields.extend(nested(tag, &[message, named(name_tag, self.tensors)].concat()));
        self.tensors += 1;
        self.tensors - 1
    }
}

fn varint(number: u64) -> Vec<u8> {
    if number < 128 { vec![number as u8] } else { [vec![number as u8 | 128], varint(number >> 7)].concat() }
}

fn integer(tag: u64, number: i64) -> Vec<u8> {
    [varint(tag << 3), varint(number as u64)].concat()
}

fn nested(tag: u64, bytes: &[u8]) -> Vec<u8> {
    [&varint(tag << 3 | 2), &varint(bytes.len() as u64), bytes].concat()
}

fn named(tag: u64, tensor: usize) -> Vec<u8> {
    nested(tag, tensor.to_string().as_bytes())
}
