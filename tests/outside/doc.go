// Package outside tests the project as someone without the checkout gets it:
// the module from a git URL, the commands from go install, and the charms from
// their archives.
package outside
