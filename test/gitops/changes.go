package gitops

// Change is one kind of edit, such as a pull request makes.
type Change struct {
	Name string
	// Loosens says that it may weaken a policy that the repository deploys.
	Loosens bool
	edit    func(r *Repository, at place)
}

// place is where an edit is made. Each kind uses the parts that it needs.
type place struct {
	app     *app
	target  *target
	cluster *cluster
}

// Changes returns every kind of change, in a random order.
func (r *Repository) Changes() []Change {
	changes := []Change{
		{Name: "image of a base or a chart", edit: func(r *Repository, at place) { at.app.image = r.image() }},
		{Name: "forbidden image", edit: func(r *Repository, at place) { at.app.image = "other." + r.image() }},
		{Name: "second container", edit: func(r *Repository, at place) { at.app.sidecar = r.image() }},
		{Name: "replicas", edit: func(r *Repository, at place) { at.app.replicas = 1 + r.random.IntN(6) }},
		{Name: "patch or values", edit: func(r *Repository, at place) { at.target.image = r.image() }},
		{Name: "no patch or values", edit: func(_ *Repository, at place) { at.target.image = "" }},
		{Name: "new app", edit: func(r *Repository, _ place) { r.addApp() }},
		{Name: "overlay", edit: func(_ *Repository, at place) {
			at.target.lacksOverlay, at.target.deployer = !at.target.lacksOverlay, nobody
		}},
		{Name: "inclusion of a base", edit: func(_ *Repository, at place) { at.target.lacksBase = !at.target.lacksBase }},
		{Name: "reference target", edit: func(_ *Repository, at place) { at.app.lacksSettings = !at.app.lacksSettings }},
		{Name: "reference target of another unit", edit: func(_ *Repository, at place) { at.cluster.lacksShared = !at.cluster.lacksShared }},
		{Name: "file that is still listed", edit: func(_ *Repository, at place) { at.app.lacksFile = true }},
		{Name: "new file", edit: func(r *Repository, _ place) { r.loose = append(r.loose, r.image()) }},
		{Name: "deleted file", edit: func(r *Repository, _ place) { r.loose[r.random.IntN(len(r.loose))] = "" }},
		{Name: "deployer", edit: func(r *Repository, at place) {
			at.target.deployer, at.target.lacksOverlay = (at.target.deployer+1+deployer(r.random.IntN(2)))%deployers, false
		}},
		{Name: "deployer's path", edit: func(r *Repository, at place) { at.target.source = r.random.IntN(len(r.apps)) }},
		{Name: "label of a Namespace", edit: func(r *Repository, at place) {
			team := r.random.IntN(teams)
			at.cluster.enforced[team] = !at.cluster.enforced[team]
		}},
		{Name: "variable", edit: func(_ *Repository, at place) {
			at.cluster.registry = map[bool]string{true: "other.example", false: "good.example"}[at.cluster.registry == "good.example"]
		}},
		{Name: "stricter policy", edit: func(_ *Repository, at place) { at.cluster.maxReplicas = 1 }},
		{Name: "weaker or deleted policy", Loosens: true, edit: func(r *Repository, at place) { at.cluster.maxReplicas = 9 * r.random.IntN(2) }},
	}
	r.random.Shuffle(len(changes), func(i, j int) { changes[i], changes[j] = changes[j], changes[i] })
	return changes
}

// Apply makes a change at a random place.
func (r *Repository) Apply(change Change) {
	a, e := &r.apps[r.random.IntN(len(r.apps))], r.random.IntN(len(environments))
	change.edit(r, place{app: a, target: &a.targets[e], cluster: &r.clusters[e]})
}

// PatchOverlay sets the image in one overlay that Flux deploys, and changes nothing else.
func (r *Repository) PatchOverlay(image string) { r.apps[0].targets[0].image = image }
