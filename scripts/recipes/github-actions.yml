# Polls a feed into a bucket, and publishes a report of its last week on GitHub Pages.
# Copy this to .github/workflows/poll.yml. docs/recipes.md says what else to set.
name: poll

on:
  schedule:
    # Each job counts as a minute or more, so this takes about 1,500 of a private repository's 2,000 free ones a month.
    - cron: "17 * * * *" # GitHub delays the jobs that start on the hour the most
  workflow_dispatch:

# One run at a time, so that an older page cannot replace a newer one.
concurrency: poll

permissions: {}

defaults:
  run:
    shell: bash # with pipefail

jobs:
  poll:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    outputs:
      page: ${{ steps.record.outputs.page }}
    steps:
      - name: Install deltapipe
        env:
          TARBALL: ${{ vars.DELTAPIPE_TARBALL }}
        run: |
          home=$RUNNER_TEMP/deltapipe
          mkdir "$home"
          curl -fsSL --retry 3 --output "$home.tar.gz" --url "$TARBALL"
          tar -xzf "$home.tar.gz" -C "$home" --strip-components 1
          printf '%s\n' "$home/bin" >>"$GITHUB_PATH"

      - name: Record a snapshot, and make the page
        id: record
        env:
          FEED: ${{ vars.FEED }}
          DELTAPIPE_DB: ${{ vars.DELTAPIPE_DB }}
          AWS_REGION: ${{ vars.AWS_REGION }}
          AWS_ENDPOINT_URL: ${{ vars.AWS_ENDPOINT_URL }}
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
        run: |
          : "${DELTAPIPE_DB:?set it to s3://BUCKET/PREFIX, or the history is lost with this machine}"
          # A failed poll fails the run, but only after the page has been made, which then says so.
          status=0
          deltapipe poll "$FEED" --class station --records data.stations --id station_id || status=$?
          mkdir site
          deltapipe report now-7d now --class station -o site/index.html
          echo page=made >>"$GITHUB_OUTPUT"
          exit "$status"

      - uses: actions/upload-pages-artifact@v4
        if: ${{ !cancelled() && steps.record.outputs.page == 'made' }}
        with:
          path: site

  publish:
    needs: poll
    if: ${{ !cancelled() && needs.poll.outputs.page == 'made' }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
