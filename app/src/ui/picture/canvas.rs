//! Fills egui's triangles on the CPU, as its OpenGL painter does on a GPU.

use eframe::egui::epaint::{ImageData, Primitive, Vertex};
use eframe::egui::{ClippedPrimitive, Color32, ColorImage, Pos2, Rect, TextureId, TexturesDelta, Vec2, pos2};

/// A little off a pixel's centre, so that it lies on no edge that two triangles share.
const SAMPLE: Vec2 = Vec2::new(0.503, 0.507);

pub struct Canvas {
    image: ColorImage,
    /// The only texture that the timeline uses.
    fonts: ColorImage,
    pixels_per_point: f32,
}

impl Canvas {
    pub fn new(points: Vec2, pixels_per_point: f32) -> Self {
        let size = [points.x, points.y].map(|length| (length * pixels_per_point) as usize);
        Self { image: ColorImage::filled(size, Color32::BLACK), fonts: ColorImage::default(), pixels_per_point }
    }

    pub fn load_fonts(&mut self, changes: &mut TexturesDelta) {
        for change in changes.set.get(&TextureId::default()).into_iter().flatten() {
            let ImageData::Color(part) = &change.image;
            let Some([left, top]) = change.pos else {
                self.fonts = (**part).clone();
                continue;
            };
            for (row, pixels) in part.pixels().chunks(part.width().max(1)).enumerate() {
                pixels.iter().enumerate().for_each(|(column, pixel)| self.fonts[(left + column, top + row)] = *pixel);
            }
        }
        changes.clear();
    }

    pub fn paint(&mut self, primitives: &[ClippedPrimitive]) {
        let whole = Rect::from_min_max(Pos2::ZERO, pos2(self.image.width() as f32, self.image.height() as f32));
        for ClippedPrimitive { clip_rect, primitive } in primitives {
            let Primitive::Mesh(mesh) = primitive else { continue };
            for corners in mesh.indices.as_chunks::<3>().0 {
                self.fill(
                    corners.map(|index| mesh.vertices[index as usize]),
                    whole.intersect(*clip_rect * self.pixels_per_point),
                );
            }
        }
    }

    fn fill(&mut self, corners: [Vertex; 3], clip: Rect) {
        let [a, b, c] = corners.map(|corner| corner.pos * self.pixels_per_point);
        let cross =
            |from: Pos2, to: Pos2, point: Pos2| (to - from).x * (point - from).y - (to - from).y * (point - from).x;
        let (area, bounds) = (cross(a, b, c), Rect::from_points(&[a, b, c]).intersect(clip).translate(-SAMPLE));
        let pixels = |from: f32, to: f32| from.ceil() as usize..to.ceil() as usize;
        for (x, y) in pixels(bounds.top(), bounds.bottom())
            .flat_map(|y| pixels(bounds.left(), bounds.right()).map(move |x| (x, y)))
        {
            let point = pos2(x as f32, y as f32) + SAMPLE;
            let weights = [cross(b, c, point), cross(c, a, point), cross(a, b, point)].map(|part| part / area);
            if !weights.iter().all(|weight| (0.0..=1.0).contains(weight)) {
                continue;
            }
            let mix = |value: &dyn Fn(&Vertex) -> f32| {
                (0..3).map(|corner| weights[corner] * value(&corners[corner])).sum::<f32>()
            };
            let texel = |share: f32, length: usize| ((share * length as f32) as usize).min(length - 1);
            let texel = self.fonts
                [(texel(mix(&|it| it.uv.x), self.fonts.width()), texel(mix(&|it| it.uv.y), self.fonts.height()))];
            let [red, green, blue, alpha] = std::array::from_fn(|channel| {
                (mix(&|it| it.color[channel].into()) * f32::from(texel[channel]) / 255.0).round() as u8
            });
            let pixel = &mut self.image[(x, y)];
            *pixel = pixel.blend(Color32::from_rgba_premultiplied(red, green, blue, alpha));
        }
    }

    pub fn png(&self) -> Result<Vec<u8>, png::EncodingError> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.image.width() as u32, self.image.height() as u32);
        encoder.set_color(png::ColorType::Rgb);
        let pixels: Vec<_> = self.image.pixels().iter().flat_map(|pixel| [pixel.r(), pixel.g(), pixel.b()]).collect();
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&pixels)?;
        writer.finish().map(|()| bytes)
    }
}
