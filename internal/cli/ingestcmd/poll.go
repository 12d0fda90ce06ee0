package ingestcmd

import "github.com/urfave/cli/v2"

// PollCommand returns "deltapipe poll", with the given action. deltapipe lists it, and deltapipe-poll does the work.
func PollCommand(action cli.ActionFunc) *cli.Command {
	return &cli.Command{
		Name: "poll", Usage: "fetch every page of a URL, and record them as one snapshot", ArgsUsage: "URL",
		Description: `It takes noam-ingest's flags; run it without --id to see those that fit. It follows
Link: rel=next by itself, and retries 429, 5xx and cut transfers. A poll that fails
changes no record, and deltapipe fresh shows why. The limits are 10,000 pages and 1 GiB.

Examples:
   deltapipe poll "$FEED" --class station --records data.stations --id station_id
   deltapipe poll https://api.github.com/repos/golang/go/labels --header @token.txt --class label --id id --every 1h
   deltapipe poll "$API/users" --next meta.cursor --param cursor --class user --records users --id id`,
		Flags: append(Group("Fetching",
			&cli.StringSliceFlag{Name: "header", Aliases: []string{"H"}, Usage: "send `'NAME: VALUE'`, or those in @FILE, to the URL's own host only"},
			&cli.StringFlag{Name: "data", Aliases: []string{"d"}, Usage: "POST this `TEXT`, or that in @FILE"},
			&cli.StringFlag{Name: "next", Usage: "the next page's URL is at `PATH` in each page"},
			&cli.StringFlag{Name: "param", Usage: "--next gives a cursor, to send as the parameter `NAME`"},
			&cli.StringFlag{Name: "page", Usage: "count pages in the parameter `NAME`, from its value in the URL or 1, until one is empty"},
			&cli.StringFlag{Name: "offset", Usage: "count records in the parameter `NAME`, from its value in the URL or 0, until a page is empty"},
			&cli.StringFlag{Name: "timeout", Value: "1m", DefaultText: "1m", Usage: "give up unless every page has come within `DURATION`"},
			&cli.StringFlag{Name: "every", Usage: "keep polling, once in each `DURATION`"},
		), Flags()...),
		Action: action,
	}
}
