package encoder

const maxCrew = 4

type crew struct{ pass *pass }

func (c *crew) begin(p *pass, _ bool)                               { c.pass = p }
func (c *crew) end()                                                {}
func (c *crew) share(step func(p *pass, member, lo, hi int), n int) { step(c.pass, 0, 0, n) }
