# A menu, and then a lit level with shadows, a sky and glow.
extends Spatial

const MENU_FRAMES: int = 30
var frame: int = 0
var camera: Camera = Camera.new()


func _ready() -> void:
	var title: Label = Label.new()
	title.text = "Menu"
	add_child(title)


func _process(_delta: float) -> void:
	frame += 1
	if frame == MENU_FRAMES:
		load_level()
	if frame >= MENU_FRAMES:
		camera.look_at_from_position(Vector3(9 * cos(frame / 40.0), 4, 9 * sin(frame / 40.0)), Vector3.ZERO, Vector3.UP)


func load_level() -> void:
	camera.environment = Environment.new()
	camera.environment.background_mode = Environment.BG_SKY
	camera.environment.background_sky = ProceduralSky.new()
	camera.environment.background_sky.radiance_size = Sky.RADIANCE_SIZE_32
	camera.environment.glow_enabled = true
	add_child(camera)
	var sun: DirectionalLight = DirectionalLight.new()
	sun.shadow_enabled = true
	sun.rotation_degrees = Vector3(-50, 30, 0)
	add_child(sun)
	for index in range(25):
		var material: SpatialMaterial = SpatialMaterial.new()
		material.albedo_color = Color.from_hsv(index / 25.0, 0.7, 0.9, 0.6)
		material.flags_transparent = index % 5 == 0
		material.rim_enabled = index % 3 == 0
		var thing: MeshInstance = MeshInstance.new()
		thing.mesh = SphereMesh.new() if index % 2 == 0 else CubeMesh.new()
		thing.material_override = material
		thing.translation = Vector3(2.5 * (index % 5 - 2), 0, 2.5 * (index / 5 - 2))
		add_child(thing)
