package project

// ShortenRetries lowers the number of attempts wherever castile.yaml has left the default, which is meant for a
// server that nobody is watching. It must be called before the definition runs.
func (p *Project) ShortenRetries(attempts int) {
	for _, process := range p.Definition.Processes {
		for _, node := range process.Nodes {
			if node.Call != nil && node.Call.Attempts == defaultRetry.Attempts {
				node.Call.Attempts = attempts
			}
		}
	}
}
