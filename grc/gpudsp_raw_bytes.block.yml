id: gpudsp_raw_bytes
label: Doubles as Bytes
category: '[GPU DSP]'
flags: [python]

parameters:
-   id: direction
    label: Direction
    dtype: enum
    default: from_bytes
    options: [from_bytes, to_bytes]
    option_labels: [Bytes to doubles, Doubles to bytes]
-   id: sample_type
    label: Sample Type
    dtype: enum
    default: cf64
    options: [cf64, f64]
    option_labels: [Complex double, Double]
    option_attributes:
        port: [fc64, f64]
        size: [16, 8]
    hide: part
-   id: vlen
    label: Vector Length
    dtype: int
    default: '1'
    hide: ${ 'part' if vlen == 1 else 'none' }

inputs:
-   domain: stream
    dtype: ${ 'byte' if direction == 'from_bytes' else sample_type.port }
    vlen: ${ vlen * int(sample_type.size) if direction == 'from_bytes' else vlen }
outputs:
-   domain: stream
    dtype: ${ 'byte' if direction == 'to_bytes' else sample_type.port }
    vlen: ${ vlen * int(sample_type.size) if direction == 'to_bytes' else vlen }

asserts:
- '${ vlen >= 1  # Vector Length }'

templates:
    imports: from gnuradio import blocks
    make: blocks.copy(${sample_type.size} * (${vlen}))

documentation: |-
    Joins a port of doubles to a stock block, which has no such ports. It passes the bytes and the tags on as they are, and converts nothing.

    Set the File Source, File Sink or other stock block to Byte, with a vector length of 16 for each complex double, or 8 for each double.

    Direction: which side has the bytes. Sample Type and Vector Length: those of the other side.

file_format: 1
