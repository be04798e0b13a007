//! Pictures as PNG files.

/// The pixels run row by row from the top.
pub fn encode(width: u32, pixels: &[[u8; 3]]) -> Result<Vec<u8>, png::EncodingError> {
    let mut bytes = Vec::new();
    let mut png = png::Encoder::new(&mut bytes, width, pixels.len() as u32 / width);
    png.set_color(png::ColorType::Rgb);
    let mut png = png.write_header()?;
    png.write_image_data(pixels.as_flattened())?;
    png.finish()?;
    Ok(bytes)
}
